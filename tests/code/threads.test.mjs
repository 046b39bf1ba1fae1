// Cells that compute for long, on Node.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { once } from 'node:events'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { exec, heldTool, makeHand, openCode, openWithHands, printed, runToEnd } from './support.mjs'

const echo = (input) => input
const limits = { cell_run_ms: 600_000, cell_ms: 600_000 }
const COMPUTE = 'for (let i = 0; i < 4e6; i++);'

function nextThread(t) {
  const { promise, resolve } = Promise.withResolvers()
  subscribe('worker_threads', resolve)
  t.after(() => unsubscribe('worker_threads', resolve))
  return promise
}

test('an ordinary cell starts no thread', async (t) => {
  let started = false
  nextThread(t).then(() => (started = true))
  const session = await openCode(t, { tools: { echo } })
  assert.equal(printed(await session.cell('return (await tools.echo({ n: 1 })).n')), '1')
  assert.equal(started, false)
})

for (const place of ['in process', 'on a Hand']) {
  test(`other sessions go on while a cell ${place} spins, and cancel ends its thread`, async (t) => {
    const settings = {
      script: [exec('await tools.echo({}); for (;;) {}')],
      tools: { echo },
      limits,
    }
    const session = await (place === 'in process' ? openCode : openWithHands)(t, settings)
    if (session.attach) await session.attach(makeHand('laptop').dial())
    const thread = nextThread(t)
    const id = await session.submit('Go.')
    const report = session.finish(id)
    const { worker } = await thread
    await once(worker, 'online')

    assert.equal(printed(await (await openCode(t)).cell('return 1')), '1')
    const exited = once(worker, 'exit')
    await session.runtime.cancel(session.scope, id)
    assert.equal((await report).status, 'cancelled')
    worker.ref()
    await exited
  })
}

test('a cell that moves repeats no call and no output', async (t) => {
  const session = await openCode(t, { tools: { echo }, limits: { ...limits, recoveries: 0 } })
  const told = await session.cell(`const luck = Math.random()
    text('a'); await tools.echo({ luck })
    text('b'); const early = tools.echo({ luck }); ${COMPUTE} await early
    text('c'); await tools.echo({ luck })`)
  assert.equal(printed(told), 'a\nb\nc')
  assert.equal(session.calls.length, 3)
  assert.equal(new Set(session.calls.map(({ input }) => input.luck)).size, 1)
})

test('more slow cells than threads all finish, though each waits for the last', async (t) => {
  const count = Math.max(4, navigator.hardwareConcurrency) + 1
  const all = heldTool()
  let arrived = 0
  const meet = () => {
    if (++arrived === count) all.answer('met')
    return all()
  }
  const script = runToEnd(`${COMPUTE} return tools.meet()`)
  const one = async () => (await openCode(t, { script, tools: { meet }, limits })).run('Go.')
  for (const { ok } of await Promise.all(Array.from({ length: count }, one)))
    assert.equal(printed(ok.message), 'met')
  assert.equal(arrived, count)
})

for (const flags of [[], ['--permission', '--allow-fs-read=*']]) {
  test(`a slow cell ends, and so does the process, with the flags [${flags}]`, async () => {
    const program = `
      import { Hand, loadSandboxModule } from 'cairn-agent'
      const start = { type: 'cell.start', cell: 'c', run: 1, code: '${COMPUTE} return 1', run_ms: 6e5,
        total_ms: 6e5, memory_bytes: 1e7, max_frame_bytes: 1e4, output_bytes: 100 }
      const link = new Hand(await loadSandboxModule()).link({
        send(frame) {
          const { end, text } = JSON.parse(frame)
          if (end === 'lost') link.receive(JSON.stringify(start))
          if (text) console.log(end, text)
        },
      })
      link.receive(JSON.stringify(start))`
    const args = [...flags, '--input-type=module', '-e', program]
    assert.equal((await promisify(execFile)(process.execPath, args)).stdout, 'completed 1\n\n')
  })
}
