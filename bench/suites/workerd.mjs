// Turns in a Durable Object on local workerd, with the model on loopback. The lanes are in ../workerd/worker.mjs.
import { readdirSync, readFileSync } from 'node:fs'
import { serve } from 'cairn-agent/testing/node'
import { bundleWorker, startWorkerd } from '../../tests/cloudflare/workerd.mjs'
import { times } from '../agent/conversation.mjs'
import { Model } from '../agent/model.mjs'

const ROLES = { floor: 'floor', sdk: 'peer', cairn: 'cairn' }
/** workerd spends far more on each chunk from a socket than any lane does on its content. */
const CHUNK_BYTES = { event: undefined, whole: 1 << 20 }
const TURNS = 110
const STREAM_SECONDS = 10

/** Of all the process's threads, which the kernel counts in nanoseconds. */
function cpuMs(pid) {
  const spent = (thread) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10)
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + spent(thread), 0) / 1e6
}

/** cairn's client follows every event, as a page would. The others get only the reply. */
async function ask({ url }, lane, session, prompt) {
  const headers = { accept: 'text/event-stream' }
  const init = { method: 'POST', headers, body: JSON.stringify({ prompt }) }
  if (lane !== 'cairn')
    return (await (await fetch(`${url}/${lane}/${session}`, init)).json()).answer
  const events = await (await fetch(`${url}/sessions/${session}/turns`, init)).text()
  return JSON.parse(events.match(/(?<=^data: ).*/gm).at(-1)).event.ok?.message
}

/** Gives `work` a new workerd, and a function that plays turns in one of its sessions and checks them. */
async function withLane({ lane, text, modules, folder }, work) {
  const model = new Model('claude', text)
  const provider = await serve({ options: {}, dispatch: ({ body }) => model.respond(body) })
  const objects = { floor: 'Floor', sdk: 'Sdk', cairn: 'Cairn' }
  const workerd = await startWorkerd(modules, { folder, objects, bindings: provider.env })
  const play = async (session, scripts) => {
    const turns = scripts.map((script) => model.script(script))
    for (const turn of turns) {
      model.begin(turn)
      const answer = await ask(workerd, lane, session, turn.prompt)
      if (model.remaining > 0) throw new Error('the model was not asked')
      if (lane !== 'floor' && answer !== turn.answer)
        throw new Error('a reply differs from the script')
    }
    if (lane === 'floor') return
    const sent = (await model.lastRequest()).texts.join('')
    const history = turns.flatMap(({ prompt, answer }) => [prompt, answer]).slice(0, -1)
    if (!sent.endsWith(history.join(''))) throw new Error('the last request lacks its history')
  }
  try {
    return await work(workerd, play)
  } finally {
    await Promise.all([workerd.stop(), provider.close()])
  }
}

async function cpuPerTurn({ pid }, play, chunkBytes) {
  await play('warm', [{ deltas: 10 }])
  const before = cpuMs(pid)
  await play(
    'long',
    times(TURNS, () => ({ deltas: 200, chunkBytes })),
  )
  return { value: (cpuMs(pid) - before) / TURNS }
}

/** What one turn writes. The object has hibernated before it, which is the dearest case. */
async function written(workerd, play, script) {
  const count = async () => (await fetch(`${workerd.url}/written`)).json()
  await workerd.evict('Cairn', 'billed')
  const before = await count()
  await play('billed', [script])
  const after = await count()
  return { rows: after.rows - before.rows, alarms: after.alarms - before.alarms }
}

async function rowsPerTurn(workerd, play) {
  const atOnce = { deltas: 10 }
  await play('billed', [atOnce])
  const { rows, alarms } = await written(workerd, play, atOnce)
  const paced = { deltas: 100 * STREAM_SECONDS, durationMs: 1000 * STREAM_SECONDS }
  const streaming = await written(workerd, play, paced)
  const perSecond = (streaming.rows + streaming.alarms - rows - alarms) / STREAM_SECONDS
  const counts = [
    { name: 'alarm set', value: alarms },
    { name: 'more per second of streaming', value: perSecond, atMost: 10 },
  ]
  return { value: rows, counts }
}

export default async function workerdSuite(bench) {
  if (!['workerd-turn', 'workerd-rows'].some((id) => bench.wantsRow(id))) return
  const modules = await bundleWorker(new URL('../workerd/worker.mjs', import.meta.url))
  const laneOf = (lane, text, work) => ({
    name: lane,
    role: ROLES[lane],
    measure: (folder) => withLane({ lane, text, modules, folder }, work),
  })

  for (const text of bench.texts) {
    for (const [chunk, bytes] of Object.entries(CHUNK_BYTES)) {
      const work = (workerd, play) => cpuPerTurn(workerd, play, bytes)
      await bench.row({
        id: 'workerd-turn',
        title: 'A turn of a 110-turn session in a Durable Object, 200 deltas a reply',
        unit: 'CPU ms of workerd',
        variant: { provider: 'claude', text, chunk },
        lanes: Object.keys(ROLES).map((lane) => laneOf(lane, text, work)),
      })
    }
  }
  await bench.row({
    id: 'workerd-rows',
    title: 'A text turn that is answered at once, in a Durable Object',
    unit: 'rows written',
    target: { value: 10 },
    rounds: 1,
    lanes: [laneOf('cairn', 'ascii', rowsPerTurn)],
  })
}
