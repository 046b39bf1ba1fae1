// One sample of a row that has no peer: node --expose-gc worker.mjs ROW, in an empty directory.
import { readFileSync, statSync } from 'node:fs'
import { AgentRuntime, createAgent, EventHub } from 'cairn-agent'
import { createHandler } from 'cairn-agent/http'
import { NodeSql } from 'cairn-agent/node'
import { times } from '../agent/conversation.mjs'
import { Model } from '../agent/model.mjs'
import { ORIGIN, TOOL } from '../agent/settings.mjs'
import { report, timed } from '../harness/lane.mjs'

const wasm = new WebAssembly.Module(
  readFileSync(new URL(import.meta.resolve('cairn-agent/cairn.wasm'))),
)
const model = new Model('claude', 'ascii')
const summary = model.script({ deltas: 200 }).responses[0]
const sql = new NodeSql('bench.db', { sync: false })
let turns = 0

/** The scripted model, which also answers every request for a summary. */
function dispatch({ body }) {
  const start = Buffer.from(body.buffer, 0, Math.min(body.length, 400))
  return start.includes('transcript') ? new Response(Buffer.concat(summary)) : model.respond(body)
}

async function open(scope, config) {
  const runtime = await AgentRuntime.instantiate(wasm, sql, { published() {} })
  await runtime.open(
    {
      scope,
      endpoint: `${ORIGIN}/v1/messages`,
      tools: [TOOL],
      context_window: 4_000_000,
      ...config,
    },
    { dispatch, tools: { call: (_name, input) => model.lookup(input) } },
  )
  async function play(script) {
    for (const turn of script) {
      model.begin(turn)
      await runtime.submit(scope, { request_id: `turn-${turns++}`, prompt: turn.prompt })
      const { finished } = await runtime.drive()
      if (finished.report.ok?.message !== turn.answer) throw new Error(JSON.stringify(finished))
    }
  }
  return { runtime, play }
}

const script = (count, reply) => times(count, () => model.script(reply))

/** The mean of `count` runs, after one that is not counted. */
async function mean(count, work) {
  await work(-1)
  const ms = await timed(async () => {
    for (let run = 0; run < count; run++) await work(run)
  })
  return { value: ms / count }
}

async function tail(eventBytes) {
  const hub = new EventHub(
    () => 128,
    () => 4 << 20,
  )
  const heapUsed = () => {
    times(6, () => globalThis.gc())
    return process.memoryUsage().heapUsed
  }
  const before = heapUsed()
  for (let seq = 1; seq <= 128; seq++) {
    const json = JSON.stringify({ type: 'assistant.delta', text: `${seq}`.padEnd(eventBytes, '.') })
    hub.publish([{ seq, event: JSON.parse(json) }], [json.length])
  }
  const value = (heapUsed() - before) / 1024
  const kept = times(128, (_, after) => hub.recent(after)).find(Boolean).events.length
  return { value, counts: [{ name: 'events kept', value: kept }] }
}

/** The 110-turn session through `createAgent`. `ask` gives a reply's text. */
async function throughAgent(connect) {
  const endpoint = `${ORIGIN}/v1/messages`
  const ask = connect(await createAgent({ sql, provider: 'claude', endpoint, dispatch }))
  const all = script(111, { deltas: 200 })
  return mean(110, async () => {
    const turn = all.pop()
    model.begin(turn)
    if ((await ask(turn.prompt)) !== turn.answer)
      throw new Error('the reply differs from the script')
  })
}

const ROWS = {
  'agent-turn': () =>
    throughAgent((agent) => async (prompt) => {
      const pieces = await Array.fromAsync(await agent.session('s').send(prompt))
      return pieces.join('')
    }),

  'http-turn': () =>
    throughAgent((agent) => {
      const handler = createHandler(agent, { authorize: () => true })
      return async (prompt) => {
        const request = new Request('http://bench.invalid/sessions/s/turns', {
          method: 'POST',
          headers: { accept: 'text/event-stream' },
          body: JSON.stringify({ prompt }),
        })
        const frames = await (await handler(request)).text()
        return JSON.parse(frames.slice(frames.lastIndexOf('\ndata: ') + 7)).event.ok.message
      }
    }),

  instantiate: () => mean(100, () => AgentRuntime.instantiate(wasm, sql)),

  'open-new': () => mean(100, (run) => open(`scope-${run}`)),

  async 'open-again'() {
    await (await open('s')).play(script(2, { deltas: 1, calls: 1 }))
    return mean(100, () => open('s'))
  },

  async 'first-turns'() {
    const session = await open('s')
    const [first, second] = script(2, { deltas: 1, calls: 1 })
    const value = await timed(() => session.play([first]))
    return {
      value,
      counts: [{ name: 'ms for the second', value: await timed(() => session.play([second])) }],
    }
  },

  async 'open-large'() {
    await (await open('s')).play(script(42, { deltas: 10, words: 1000 }))
    const later = script(11, { deltas: 1 })
    const { value: alone } = await mean(10, () => open('s'))
    const { value } = await mean(10, async () => (await open('s')).play([later.pop()]))
    return { value, counts: [{ name: 'ms to open alone', value: alone }] }
  },

  'tail-64k': () => tail(64 << 10),
  'tail-1m': () => tail(1 << 20),

  async paging() {
    const { runtime, play } = await open('s', { context_window: 20_000 })
    const turn = model.script({ deltas: 2, calls: 50 })
    while (!(await runtime.page('s', 100_000, 1)).events.length) await play([turn])
    let events = 0
    const value = await timed(async () => {
      for (let after = 0; events < 100_000; ) {
        const page = await runtime.page('s', after, 100)
        events += page.events.length
        after = page.next_cursor
      }
    })
    return { value }
  },

  async 'long-session'() {
    const config = { context_window: 50_000 }
    const session = await open('s', config)
    const all = script(2000, { deltas: 200 })
    const perTurn = async (part) => (await timed(() => session.play(part))) / part.length
    await session.play(all.slice(0, 500))
    const early = await perTurn(all.slice(500, 1000))
    await session.play(all.slice(1000, 1500))
    const value = await perTurn(all.slice(1500))
    const later = script(11, { deltas: 1 })
    const reopen = await mean(10, async () => (await open('s', config)).play([later.pop()]))
    sql.close()
    const text = all.reduce((sum, turn) => sum + turn.prompt.length + turn.answer.length, 0)
    const counts = [
      { name: 'ms for turns 501 to 1,000', value: early },
      { name: 'ms to reopen and run a turn', value: reopen.value },
      { name: 'bytes stored for each of text', value: statSync('bench.db').size / text },
    ]
    return { value, counts }
  },
}

report(await ROWS[process.argv[2]]())
