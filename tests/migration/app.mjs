// The application that wrote the fixtures, and goes on with them. Of cairn it imports only the model,
// and uses only web standards.
import { scriptedModel } from 'cairn-agent/testing'

/** Large values repeat this, so that the fixtures can abridge them. It is valid base64. */
export const FILLER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/abcdef'

export function imageOf(fillers) {
  const data = `iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB${FILLER.repeat(fillers)}`
  return { type: 'image', mimeType: 'image/png', data }
}

/** It takes several rows of the log. */
const photo = imageOf(7000)
const text = (text) => ({ type: 'text', text })

const CELL = `
  store('order', 7)
  const paid = await tools.pay({})
  const seen = await tools.look({ slow: true })
  text([paid, seen, await tools.pay({}), load('order'), typeof URL].join())`

/** Their settings, beside those of `appSettings`. */
export const AGENTS = {
  shop: { name: 'shop', subagents: true },
  coder: { name: 'coder', code_mode: true },
  unnamed: { instructions: 'Be brief.' },
}

/**
 * Each is given its `turns` in order. One that is unfinished is killed once the log has so many
 * events of each type in `killed`. It then has to go on by running just `runs`, to the statuses in
 * `calls` and the last message `ends`.
 */
export const SESSIONS = {
  finished: { turns: ['Pay.', 'Tabs\t, "quotes", \\ and 山 🪨\n'] },
  compacted: { turns: ['Pay.', { compact: true }, 'And now?'] },
  image: { turns: [[text('Look at this.'), photo], 'Report.'] },
  approval: {
    turns: ['Refund.'],
    killed: { 'approval.requested': 1 },
    runs: ['refund'],
    calls: ['refund completed'],
    ends: /^refund done$/,
  },
  unsafe: {
    turns: ['Pay.', 'Pay slowly.'],
    killed: { 'tool.call': 2 },
    runs: [],
    calls: ['pay completed', 'pay unknown'],
    ends: /unknown/,
  },
  safe: {
    turns: ['Look slowly.'],
    killed: { 'tool.call': 1 },
    runs: ['look'],
    calls: ['look completed'],
    ends: /^look done$/,
  },
  streaming: {
    turns: ['Talk slowly.'],
    killed: { 'assistant.delta': 1 },
    runs: [],
    calls: [],
    ends: /^One, two\.$/,
  },
  retrying: {
    turns: ['Try later.'],
    killed: { retrying: 1 },
    runs: [],
    calls: [],
    ends: /^At last\.$/,
  },
  queued: {
    turns: ['Look slowly.'],
    behind: 'Pay.',
    killed: { 'tool.call': 1 },
    runs: ['look', 'pay'],
    calls: ['look completed', 'pay completed'],
    ends: /^pay done$/,
  },
  subagents: {
    turns: ['Delegate.'],
    killed: { 'tool.call': 6, 'agent.result': 1 },
    runs: ['look'],
    calls: [
      'look completed',
      'pay unknown',
      ...Array(3).fill('spawn_agent completed'),
      'wait_agent completed',
    ],
    ends: /look done.*unknown.*You said: Hello/,
  },
  cell: {
    agent: 'coder',
    turns: ['Run a script.'],
    killed: { 'tool.call': 3 },
    runs: ['look', 'pay'],
    calls: ['exec completed', 'look completed', 'pay completed', 'pay completed'],
    // The sandbox had no `URL` when the cell began.
    ends: /pay done,look done,pay done,7,undefined/,
  },
  unnamed: {
    agent: 'unnamed',
    turns: ['Hello.', 'Look slowly.'],
    killed: { 'tool.call': 1 },
    runs: ['look'],
    calls: ['look completed'],
    ends: /^look done$/,
  },
}

export const agentOf = (session) => SESSIONS[session]?.agent ?? 'shop'

const calling = (name, input = {}) => ({ calls: [{ name, input }] })

/** It keeps no state, so any process can take over. Slow replies stop at `gate`. */
export function script(request, gate) {
  const { prompt, step, newResults } = request
  const spawn = (task) => ({ name: 'spawn_agent', input: { task } })
  const agent_ids = newResults.map((result) => result.text.match(/a\d+/)?.[0])
  const replies = {
    'Pay.': [{ thinking: 'It is due.', ...calling('pay') }],
    'Pay slowly.': [calling('pay', { slow: true })],
    'Look slowly.': [calling('look', { slow: true })],
    'Talk slowly.': [{ text: gate ? ['One, ', gate, 'two.'] : 'One, two.' }],
    'Try later.': [gate ? { http: 'rate_limit', headers: { 'retry-after': '600' } } : 'At last.'],
    'Refund.': [calling('refund')],
    'Report.': [calling('report')],
    'Run a script.': [{ calls: [{ name: 'exec', raw: CELL }] }],
    'Delegate.': [
      { calls: ['Look slowly.', 'Pay slowly.', 'Hello.'].map(spawn) },
      calling('wait_agent', { agent_ids }),
    ],
    'List the files.': [calling('bash', { command: 'echo listed' })],
    'Sleep.': [calling('bash', { command: 'sleep 3' })],
  }
  const results = newResults.map((result) => result.text.slice(0, 900)).join(' | ')
  return replies[prompt]?.[step] ?? (results || `You said: ${prompt.slice(0, 40)}`)
}

/** Slow calls and replies wait for `hold`, a gate of the mock's. `runs` gathers the calls that ran. */
export function appSettings(agent, { hold, runs = [] } = {}) {
  const mock = scriptedModel((request) => script(request, hold))
  const tool = (name, more, output = `${name} done`) => ({
    description: `The ${name} tool.`,
    parameters: { type: 'object', properties: { slow: { type: 'boolean' } } },
    async run({ slow }, { call_id, session }) {
      runs.push({ session, tool: name, call_id })
      if (slow) await hold?.released
      return output
    },
    ...more,
  })
  const tools = {
    pay: tool('pay'),
    look: tool('look', { replay: 'safe' }),
    refund: tool('refund', { approval: true }),
    report: tool('report', {}, { content: [text(`"山"\n${FILLER.repeat(4000)}`), photo] }),
  }
  const { provider, endpoint, model } = mock.config('claude')
  const settings = { provider, endpoint, model, dispatch: mock.dispatch, env: {}, tools }
  return { mock, settings: { ...settings, ...AGENTS[agent] } }
}

/** So that the leases and alarms in the fixtures have passed, whatever a test machine's clock says. */
export function setClockBack() {
  const { now } = Date
  const offset = now() - Date.UTC(2026, 0, 2)
  Date.now = () => now() - offset
  const construct = (Real, given) => new Real(...(given.length > 0 ? given : [Date.now()]))
  globalThis.Date = new Proxy(Date, { construct })
}
