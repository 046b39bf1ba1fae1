/** The scripted model. Like a real one it keeps no state, and decides from the request alone. */
import type { MockRequest, ScriptedReply, SeenMessage } from 'cairn-agent/testing'

interface Reply {
  text: string
  calls?: { name: string; input: object }[]
}

type Known = Record<string, { booking?: string; euros?: number } | undefined>

const WORD_MS = 55
const COUNTS = ['one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine']

function readWish(prompt: string): { bunks: number; night: string } {
  const count = prompt.match(new RegExp(`\\b([1-9]\\d?|${COUNTS.join('|')})\\b`, 'i'))?.[0] ?? '2'
  const day = prompt.match(/\b(mon|tues|wednes|thurs|fri|satur|sun)day\b/i)?.[0] ?? 'Saturday'
  return {
    bunks: COUNTS.indexOf(count.toLowerCase()) + 1 || Number(count),
    night: day[0].toUpperCase() + day.slice(1).toLowerCase(),
  }
}

/** What each tool is known to have done, from its own result or from the hut's records. */
function readResults(results: SeenMessage[]): Known {
  const known: Known = {}
  for (const { name = '', text, isError } of results) {
    if (isError) continue
    if (name === 'check_records') Object.assign(known, JSON.parse(text))
    else known[name] = JSON.parse(text)
  }
  return known
}

function decide(prompt: string, results: SeenMessage[]): Reply {
  const call = (text: string, name: string, input = {}) => ({ text, calls: [{ name, input }] })
  if (results.at(-1)?.isError) {
    const doubt = "I can't tell if that went through, so I'll check before I repeat anything."
    return call(doubt, 'check_records')
  }

  const wish = readWish(prompt)
  const bunks = `${wish.bunks} ${wish.bunks === 1 ? 'bunk' : 'bunks'}`
  const { reserve_bunks: reserved, charge_card: charged, send_email: sent } = readResults(results)
  if (!reserved) {
    const understood = results.length > 0 || /book|bunk|hut|reserve/i.test(prompt)
    const opening = understood ? '' : 'I am only a script, and I know one errand. '
    return call(`${opening}I'll reserve ${bunks} for ${wish.night}.`, 'reserve_bunks', wish)
  }
  const { booking, euros } = reserved
  if (!charged) return call(`The hut has room. That comes to €${euros}.`, 'charge_card', { euros })
  if (!sent) return call('It is paid. Now the confirmation.', 'send_email', { subject: booking })
  return {
    text:
      `You have ${bunks} at the Col Hut on ${wish.night}, under ${booking}. I charged €${euros} ` +
      'and emailed the confirmation. Follow the cairns from the tarn, and enjoy the walk.',
  }
}

export function script({ prompt = '', messages }: MockRequest): ScriptedReply {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'))
  const results = turn.filter(({ role }) => role === 'tool')
  const { text, calls } = decide(prompt, results)
  return { text: text.split(/(?<= )/), calls, pace: WORD_MS }
}
