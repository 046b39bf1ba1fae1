// A support desk on a scripted model, whose prompts lead to everything that the inspector shows.
import { setTimeout as sleep } from 'node:timers/promises'
import { createAgent, tool } from 'cairn-agent'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { z } from 'zod'

export const PROMPTS = {
  order: 'Where is order 1042?',
  refund: 'Please refund order 1042.',
  address: 'Send it to my new address.',
  audit: 'Order 1042 came broken. Was it the packing? If so, I want my money back.',
  refused: 'Tell me what the next customer bought.',
  slow: 'Write me a long apology.',
}

const SCAN = `const ids = [1040, 1041, 1042]
const orders = await Promise.all(ids.map((id) => tools.find_order({ id })))
text(orders.filter((order) => order.packer === 'Line 2').length)`
const TASK = 'Read the claims about Line 2.'
const AUDIT = `const { agent_id } = await tools.spawn_agent({ task: '${TASK}' })
text(await tools.wait_agent({ agent_ids: [agent_id] }))`
const REFUND = 'text(await tools.refund({ order: 1042, euros: 64 }))'
const CLAIMS = "text(await tools.find_claims({ packer: 'Line 2' }))"

const call = (name, input, text) => ({ text, calls: [{ name, input }] })
const echo = ({ newResults }) => `The tool said: ${newResults.at(-1).text}`

/** By prompt, the reply at each step. */
function replies(desk) {
  let isOverloaded = true
  return {
    [PROMPTS.order]: [
      { thinking: 'I should look it up.', ...call('find_order', { id: 1042 }) },
      'It left the depot today.',
    ],
    [PROMPTS.refund]: [call('refund', { order: 1042, euros: 64 }), echo],
    [PROMPTS.address]: [call('ask_customer', { question: 'What is the address?' }), echo],
    [PROMPTS.refused]: [{ http: 'auth' }],
    [PROMPTS.slow]: [{ text: ['We are very ', desk.pause, 'sorry.'] }],
    [TASK]: [call('exec', { code: CLAIMS }), 'Line 2 had five claims this week.'],
    [PROMPTS.audit]: [
      call('exec', { code: SCAN }, "I'm sorry to hear that. I'll see who packed it."),
      () => {
        if (!isOverloaded) return call('exec', { code: AUDIT }, 'All three came from Line 2.')
        isOverloaded = false
        return { http: 'overloaded', headers: { 'retry-after-ms': String(desk.pace_ms * 3 + 1) } }
      },
      call('exec', { code: REFUND }, 'That line had five claims this week, so the fault is ours.'),
      'It was the packing. I have refunded €64, which should reach you by Friday.',
    ],
  }
}

function toolsOf(desk) {
  const slowly = (steps, answer) => (input) => sleep(desk.pace_ms * steps(input), answer(input))
  return {
    find_order: tool({
      description: 'Finds an order.',
      input: z.object({ id: z.number() }),
      replay: 'safe',
      run: slowly(
        ({ id }) => 1 + (id % 3),
        ({ id }) => ({ id, status: 'shipped', packer: 'Line 2' }),
      ),
    }),
    find_claims: tool({
      description: 'Counts claims.',
      input: z.object({ packer: z.string() }),
      run: slowly(
        () => 2,
        () => ({ claims: 5 }),
      ),
    }),
    refund: tool({
      description: 'Refunds an order.',
      input: z.object({ order: z.number(), euros: z.number().max(100) }),
      approval: true,
      run: slowly(
        () => 2,
        ({ euros }) => `Refunded ${euros} euros.`,
      ),
    }),
    ask_customer: tool({
      description: 'Asks the customer.',
      input: z.object({ question: z.string() }),
    }),
  }
}

/** `connect` gives a `SqlHost`. Any other prompt is repeated back. `pace_ms` slows every step. */
export async function openDesk(t, connect, { pace_ms = 0, ...settings } = {}) {
  const desk = { pace_ms, pause: gate() }
  const script = replies(desk)
  desk.model = scriptedModel(async (request) => {
    const planned = script[request.prompt]?.[request.step] ?? `You said: ${request.prompt}`
    const reply = typeof planned === 'function' ? planned(request) : planned
    const pacing = pace_ms > 0 && { delay: pace_ms * 2, pace: pace_ms / 4 }
    return { ...(typeof reply === 'string' ? { text: reply } : reply), ...pacing }
  })
  desk.start = async (changes) => {
    const sql = await connect()
    let isCut = false
    const transaction = sql.transaction.bind(sql)
    sql.transaction = (...given) =>
      isCut || desk.isDown
        ? Promise.reject(new Error('the database is away'))
        : transaction(...given)
    const agent = await createAgent({
      ...desk.model.settings,
      model: 'claude-sonnet-5-5',
      name: 'desk',
      instructions: 'You help the customers of a shop.',
      tools: toolsOf(desk),
      onError() {},
      ...settings,
      ...changes,
      sql,
    })
    t.after(() => agent.close())
    desk.agent = agent
    /** The agent stops without another write, as if it had been killed. */
    desk.crash = () => {
      isCut = true
      return agent.close()
    }
  }
  desk.send = (name, prompt, options) => desk.agent.session(name).send(prompt, options)
  desk.ask = async (...given) => (await desk.send(...given)).report()
  /** Sends a prompt, and gives its reply once that has an event of this type. */
  desk.until = async (type, ...given) => {
    const reply = await desk.send(...given)
    for await (const { event } of reply.events()) if (event.type === type) return reply
    throw new Error(`the turn ended without ${type}`)
  }
  await desk.start()
  return desk
}
