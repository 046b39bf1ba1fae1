import combine from './plans/combine.txt?raw'
import generated from './plans/interface.txt?raw'
import recover from './plans/recover.txt?raw'
import runaway from './plans/runaway.txt?raw'

export const EXAMPLES: Record<string, string> = {
  'Combine calls': combine,
  'Return an interface': generated,
  'Recover from errors': recover,
  'Run away': runaway,
}
