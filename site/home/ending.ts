import type { FinalReport } from 'cairn-agent'

/** How a turn ended, in the page's words. Only a `verdict` is a success. */
export interface Ending {
  kind: 'verdict' | 'warning' | 'failure'
  text: string
}

/** By the kind of failure. */
const ADVICE: Record<string, string> = {
  auth: 'Check the API key.',
  configuration: "Check the endpoint's settings.",
  unreachable: 'Check the base URL, and that the server is running.',
}

export function describeEnding(report: FinalReport, crashes: number, repeated: boolean): Ending {
  if (report.status === 'cancelled') return { kind: 'warning', text: 'Stopped before the end.' }
  if (report.status === 'failed') {
    const text = `The turn failed: ${report.error}\n${ADVICE[report.kind] ?? ''}`.trim()
    return { kind: 'failure', text }
  }
  if (report.ok.stop_reason !== 'end_turn') {
    return { kind: 'warning', text: 'The reply was cut short: the model ran out of tokens.' }
  }
  const through = crashes === 0 ? '' : ` through ${crashes} ${crashes === 1 ? 'crash' : 'crashes'}`
  if (repeated) {
    return { kind: 'warning', text: `Finished${through}, but the model called a tool again.` }
  }
  const more = through
    ? 'Nothing was done twice.'
    : 'Ask again, and destroy the runtime on the way.'
  return { kind: 'verdict', text: `Finished${through}. ${more}` }
}
