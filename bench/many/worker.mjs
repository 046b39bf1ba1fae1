// One sample of the `many` suite: node --expose-gc worker.mjs ROW LANE [DATABASE], in an empty directory.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync } from 'node:fs'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { NodeSql } from 'cairn-agent/node'
import { times } from '../agent/conversation.mjs'
import { Model } from '../agent/model.mjs'
import { report, timed } from '../harness/lane.mjs'
import { LANES, PATH, startAgent } from './lanes.mjs'

const [row, lane, database] = process.argv.slice(2)
const model = new Model('claude', 'ascii')
const HEAD = { headers: { 'content-type': 'text/event-stream' } }
const LONGEST_STALL_MS = 50
const ARRIVALS_PER_TURN = 10

const atOnce = (chunks) => new Response(ReadableStream.from(chunks), HEAD)
const never = () => new Promise(() => {})

function expect(isSo, what) {
  if (!isSo) throw new Error(what)
}

function settledRss() {
  times(2, () => globalThis.gc())
  return process.memoryUsage.rss()
}

/** Runs `work`, and gives the longest that the event loop stood still meanwhile as a count. */
async function withStalls(work) {
  const delays = monitorEventLoopDelay({ resolution: 5 })
  delays.enable()
  await sleep(10)
  await work()
  await sleep(10)
  delays.disable()
  const atMost = lane === 'cairn' ? LONGEST_STALL_MS : undefined
  return { name: 'ms in the longest stall', value: delays.max / 1e6, atMost }
}

/** Requests reach a server a few at a time, and not all in one turn of its event loop. */
async function arrive(count, begin) {
  const all = []
  for (let index = 0; index < count; index++) {
    all.push(begin(`s${index}`))
    if (index % ARRIVALS_PER_TURN === 0) await nextTurn()
  }
  return all
}

/** Gives each stream an event every `gapMs`, at a phase of its own, from one timer. */
function pacer(chunks, gapMs) {
  const streams = new Set()
  const timer = setInterval(() => {
    const now = performance.now()
    for (const stream of streams) {
      for (; stream.dueAt <= now && stream.next < chunks.length; stream.dueAt += gapMs) {
        stream.controller.enqueue(chunks[stream.next++])
      }
      if (stream.next === chunks.length && streams.delete(stream)) stream.controller.close()
    }
  }, 2)
  timer.unref()
  const start = (controller) =>
    streams.add({ controller, next: 0, dueAt: performance.now() + (streams.size % gapMs) })
  return () => new Response(new ReadableStream({ start }), HEAD)
}

/** An agent that is warm, whose model then answers with `respond`. */
async function warmLane(respond, settings) {
  const { responses } = model.script({ deltas: 10 })
  let answer = () => atOnce(responses[0])
  const ask = await LANES[lane]((body) => answer(body), settings)
  await ask('warm', 'Hello.')
  answer = respond
  return ask
}

const APPROVAL = { lookup: { description: 'Looks up a key.', approval: true, run: () => '' } }

const ROWS = {
  async crowd() {
    const turn = model.script({ deltas: 200 })
    const ask = await warmLane(pacer(turn.responses[0], 20))
    let answers
    let stall
    const value = await timed(async () => {
      stall = await withStalls(async () => {
        answers = await Promise.all(await arrive(500, (name) => ask(name, turn.prompt)))
      })
    })
    expect(lane === 'floor' || answers.every((answer) => answer === turn.answer), 'a reply differs')
    return { value, counts: [stall] }
  },

  async 'rss-asking'() {
    const sessions = 3000
    const requests = []
    const ask = await warmLane((body) => requests.push(body.length) && never(), {
      concurrency: sessions,
    })
    const before = settledRss()
    const stall = await withStalls(async () => {
      await arrive(sessions, (name) => ask(name, 'What is the weather like?'))
      while (requests.length < sessions) await sleep(10)
    })
    return { value: (settledRss() - before) / 1024 / sessions, counts: [stall] }
  },

  async 'rss-open'() {
    const sessions = 500
    const turns = times(10, () => model.script({ deltas: 200 }))
    let current
    const ask = await warmLane(() => atOnce(current.responses[0]))
    const play = async (name) => {
      for (current of turns) {
        expect((await ask(name, current.prompt)) === current.answer, 'a reply differs')
        await nextTurn()
      }
    }
    // The heap and the compiler's memory reach their size first, so that sessions alone count.
    for (let index = 0; index < 100; index++) await play(`warm-${index}`)
    const before = settledRss()
    const stall = await withStalls(async () => {
      for (let index = 0; index < sessions; index++) await play(`s${index}`)
    })
    return { value: (settledRss() - before) / 1024 / sessions, counts: [stall] }
  },

  /** Not a row: makes the database of the next one, or with the lane `few` a small one. */
  async fill() {
    const [sessions, waiting] = lane === 'few' ? [100, 100] : [100_000, 10_000]
    const batch = Math.min(sessions, 500)
    const replies = [model.script({ deltas: 10 }), model.script({ deltas: 1, calls: 1 })]
    const respond = (body) =>
      atOnce(replies[Number(Buffer.from(body).includes('Ask first.'))].responses[0])
    const sql = new NodeSql(database, { sync: false })
    const agent = await startAgent(respond, { sql, tools: APPROVAL })
    for (let from = 0; from < sessions; from += batch) {
      const prompt = (index) => (index % (sessions / waiting) === 0 ? 'Ask first.' : 'Hello.')
      await Promise.all(
        times(batch, (_, index) => agent.session(`s${from + index}`).send(prompt(index))),
      )
      await agent.resume()
    }
    const { length } = await agent.sessions({ unfinished: true, limit: 100_000 })
    expect(length === waiting, `${length} sessions wait`)
    await agent.close()
    sql.close()
    return { value: length }
  },

  async 'start-stored'() {
    if (lane === 'cairn') copyFileSync(database, PATH)
    else await (await startAgent(never)).close()
    await (await startAgent(never, { sql: new NodeSql(':memory:') })).resume()
    let stall
    const value = await timed(async () => {
      stall = await withStalls(async () => (await startAgent(never, { tools: APPROVAL })).resume())
    })
    return { value, counts: [stall] }
  },

  async 'peak-result'() {
    const bytes = 15_000_000
    const { responses } = model.script({ deltas: 1, calls: 1 })
    const { Instance } = WebAssembly
    let memory
    WebAssembly.Instance = function spying(module, imports) {
      const instance = new Instance(module, imports)
      memory = instance.exports.memory
      return instance
    }
    const text = Buffer.alloc(bytes, 'a line of a log\n').toString()
    const tools = { lookup: { description: 'Looks up a key.', run: () => text } }
    const ask = await warmLane(() => atOnce(responses.shift()), { tools })
    const before = settledRss()
    const stall = await withStalls(() => ask('s', 'Go.'))
    expect(responses.length === 0, 'the tool was not called')
    const rss = {
      name: 'times in peak RSS',
      value: (process.resourceUsage().maxRSS * 1024 - before) / bytes,
    }
    return { value: memory.buffer.byteLength / bytes, counts: [rss, stall] }
  },

  /** Not a row: drives 500 sessions for the next one, until it is killed. */
  async drive() {
    let requests = 0
    const agent = await startAgent(() => ++requests && never())
    await Promise.all(await arrive(500, (name) => agent.session(name).send('Go.')))
    while (requests < 500) await sleep(10)
    console.log('driving')
    await never()
  },

  async bystander() {
    const script = fileURLToPath(import.meta.url)
    const driver = spawn(process.execPath, ['--no-warnings', script, 'drive'], {
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    try {
      await once(driver.stdout, 'data')
      let requests = 0
      const agent = await startAgent(() => ++requests && never())
      const share = async () => (await timed(() => sleep(10_000))) / 100
      const alone = await share()
      await arrive(2000, (name) => Array.fromAsync(agent.session(name).events()))
      await sleep(1000)
      const value = await share()
      expect(requests === 0, "it drove a living process's turn")
      const killedAt = performance.now()
      driver.kill('SIGKILL')
      while (requests < 500) await sleep(5)
      const failover = {
        name: 'ms to take all 500 up after a kill',
        value: performance.now() - killedAt,
        atMost: 2000,
      }
      return { value, counts: [{ name: 'with no stream', value: alone }, failover] }
    } finally {
      driver.kill('SIGKILL')
    }
  },
}

// Requests that are never answered keep no process alive.
setInterval(() => {}, 60_000)
report(await ROWS[row]())
