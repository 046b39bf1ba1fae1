// One sample of the `postgres` suite: node --expose-gc worker.mjs WORKLOAD LANE URL SERVER_PID
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { times } from '../agent/conversation.mjs'
import { Model } from '../agent/model.mjs'
import { report, timed } from '../harness/lane.mjs'
import { LANES, startCairn } from './lanes.mjs'
import { multiplySessions, serverCpuMs, storedBytes } from './server.mjs'

const SESSIONS = 100
const TURNS = 10
const REPLY = '"role":"assistant"'
const HEAD = { headers: { 'content-type': 'text/event-stream' } }

const [workload, lane, url, serverPid] = process.argv.slice(2)
const model = new Model('claude', 'ascii')
const turns = times(TURNS, () => model.script({ deltas: 200, calls: 1 }))
const responses = turns.flatMap((turn) => turn.responses)
let calls = 0

/** A lane that lost part of its history gets the wrong reply. */
function respond(body) {
  const text =
    typeof body === 'string' ? body : Buffer.from(body.buffer, body.byteOffset, body.length)
  let step = 0
  for (let at = text.indexOf(REPLY); at >= 0; at = text.indexOf(REPLY, at + 1)) step++
  return new Response(ReadableStream.from(responses[step]), HEAD)
}

function lookup({ key }) {
  calls++
  return `value of ${key}`
}

const world = { url, respond, lookup }

async function converse(ask, name, count = TURNS) {
  for (const { prompt, answer } of turns.slice(0, count)) {
    if ((await ask(name, prompt)) !== answer) throw new Error('a reply differs')
  }
}

const WORKLOADS = {
  async crowd() {
    const ask = await LANES[lane](world)
    const run = crypto.randomUUID()
    // This opens the pool's connections and loads lazy modules.
    await Promise.all(times(SESSIONS, (_, index) => converse(ask, `${run} warm ${index}`, 1)))
    const total = SESSIONS * TURNS
    const bytes = await storedBytes(url)
    calls = 0
    let seconds
    let server
    const client = await timed(async () => {
      const [began, serverMs] = [performance.now(), serverCpuMs(serverPid)]
      await Promise.all(times(SESSIONS, (_, index) => converse(ask, `${run} ${index}`)))
      seconds = (performance.now() - began) / 1000
      server = serverCpuMs(serverPid) - serverMs
    })
    if (calls !== total) throw new Error(`${calls} calls`)
    return {
      value: (client + server) / total,
      counts: [
        { name: 'in the client', value: client / total },
        { name: 'in the server', value: server / total },
      ],
      rate: total / seconds,
      stored: ((await storedBytes(url)) - bytes) / 1024 / total,
    }
  },

  /** Not a row: stores as many sessions of one turn as the lane's name says. */
  async fill() {
    await converse(await LANES.cairn(world), 'first', 1)
    await multiplySessions(url, Number(lane))
    return { value: 0 }
  },

  /** Not a row: the worker of the next one. */
  async drive() {
    await startCairn(world)
    process.on('disconnect', () => process.exit()).send('ready')
    await new Promise(() => {})
  },

  /** A web tier sends a prompt, and reads the `running` event that another process commits for it. */
  async wake() {
    const driver = fork(fileURLToPath(import.meta.url), ['drive', lane, url])
    await once(driver, 'message')
    const agent = await startCairn(world, { drive: false })
    const samples = []
    for (let index = 0; index < 60; index++) {
      const session = agent.session(crypto.randomUUID())
      let began
      const heard = (async () => {
        for await (const { event } of session.events()) {
          if (event.type === 'running') return performance.now() - began
        }
      })()
      await sleep(100 + index * 4) // The reader is waiting by then, at any phase of the polls.
      began = performance.now()
      const reply = await session.send(turns[0].prompt)
      samples.push(await heard)
      if ((await reply.text()) !== turns[0].answer) throw new Error('a reply differs')
    }
    const sorted = samples.slice(10).sort((a, b) => a - b)
    return {
      value: sorted[sorted.length / 2],
      counts: [{ name: 'at worst', value: sorted.at(-1) }],
    }
  },
}

report(await WORKLOADS[workload]())
