// DurableObjectSql and the two places for cells, under AgentRuntime in a real Durable Object.
import assert from 'node:assert/strict'
import { after, before, describe, test } from 'node:test'
import { PROVIDERS } from 'cairn-agent/testing'
import { temporaryFolder } from '../support/session.mjs'
import { bundleWorker, startWorkerd } from './workerd.mjs'

let workerd
const cleanups = []
before(async () => {
  workerd = await startWorkerd(
    await bundleWorker(new URL('workers/runtime.mjs', import.meta.url)),
    {
      folder: temporaryFolder({ after: (cleanup) => cleanups.push(cleanup) }),
      objects: { PROBES: 'Probe' },
      workerLoaders: { LOADER: {} },
    },
  )
})
after(async () => {
  await workerd.stop()
  for (const cleanup of cleanups) cleanup()
})

async function probe(method, argument, object = crypto.randomUUID()) {
  const body = JSON.stringify({ method, argument })
  const response = await fetch(`${workerd.url}/${object}`, { method: 'POST', body })
  assert.ok(response.ok, workerd.logs.join('\n'))
  return response.json()
}

describe('DurableObjectSql', () => {
  test("it keeps the overview for the inspector's lists only if asked", async () => {
    const paths = ['sessions?search=go', 'usage', 'sessions/test/timeline']
    const [listed, used] = (await probe('inspect', { overview: true, paths })).value
    assert.deepEqual([listed.sessions[0].state, used.usage[0].requests], ['idle', 1])
    const [refused, , timeline] = (await probe('inspect', { paths })).value
    assert.deepEqual([refused.kind, timeline.items.length], ['unsupported', 2])
  })

  test('a transaction is all or nothing, and each is observed', async () => {
    const insert = (key) => ['INSERT INTO t VALUES (CAST(? AS INTEGER), ?)', key, `é${key}`]
    const { value, observations } = await probe('transact', [
      ['log', ['CREATE TABLE t (key INTEGER PRIMARY KEY, text TEXT)']],
      ['store', insert('1'), insert('2')],
      ['store', insert('3'), insert('1')],
      ['log', ['SELECT text, NULL FROM t']],
    ])
    assert.match(value[2], /UNIQUE constraint failed/)
    assert.deepEqual(value[3], [
      [
        ['é1', null],
        ['é2', null],
      ],
    ])
    assert.ok(observations.every(({ duration_ms }) => duration_ms >= 0))
    assert.deepEqual(
      observations.slice(1).map(({ duration_ms: _, ...counts }) => counts),
      [
        { kind: 'store', operation: 'test', statements: 2, rows_read: 2, rows_written: 2 },
        { kind: 'store', operation: 'test', statements: 2, rows_read: 1, rows_written: 1 },
        { kind: 'log', operation: 'test', statements: 1, rows_read: 2, rows_written: 0 },
      ],
    )
  })

  test('storage is synced before a tool runs', async () => {
    const { trace } = await probe('turn', { script: [{ calls: [{ name: 'echo' }] }, 'Done.'] })
    const reply = trace.slice(trace.indexOf('model'), trace.indexOf('tool') + 1)
    assert.deepEqual(reply, ['model', 'syncing', 'synced', 'tool'])
  })

  for (const provider of PROVIDERS) {
    test(`${provider}: a new runtime has the conversation`, async () => {
      const prompts = ['Ünïcode 日本語 🪨 \0', 'long '.repeat(60_000)]
      await probe('turn', { provider, prompt: prompts[0], script: 'One.' }, provider)
      await probe('turn', { provider, prompt: prompts[1], script: 'Two.' }, provider)
      const { value } = await probe('turn', { provider, script: 'Three.' }, provider)
      assert.equal(value.report.ok.message, 'Three.')
      assert.deepEqual(value.prompts, [...prompts, 'Go.'])
    })
  }

  test('a prompt past value_limit is refused', async () => {
    const { value } = await probe('turn', { prompt: 'x'.repeat(9 << 20) })
    assert.equal(value.submitted.submitted, 'too_large')
  })
})

for (const [place, dynamic] of [
  ['in the object', false],
  ['in Dynamic Workers', true],
]) {
  describe(`cells ${place}`, () => {
    const run = async (scripts, limits) =>
      (await probe('cells', { scripts, dynamic, limits })).value

    test('call tools, wait for timers and run side by side', async () => {
      const script = (n) => `
        const all = await Promise.all([1, 2, 3].map((i) => tools.echo({ i: i * ${n}, text: '日本' })))
        await new Promise((resolve) => setTimeout(resolve, 5))
        text(all.map(({ i, text }) => i + text).join(), typeof fetch)`
      const { printed, loaded } = await run([script(1), script(10)])
      assert.match(printed[0], /^Script completed.*1日本,2日本,3日本 undefined/s)
      assert.match(printed[1], /^Script completed.*10日本,20日本,30日本 undefined/s)
      assert.equal(loaded, dynamic ? 2 : 0)
    })

    test('a cell that meets a limit fails alone', async () => {
      const { printed } = await run(
        [
          'for (;;);',
          'for (const all = []; ; ) all.push(new ArrayBuffer(1 << 20))',
          'const dive = () => [0].map(dive); dive()',
          'return (await tools.echo({ n: 42 })).n',
        ],
        { cell_run_ms: 500, cell_memory_bytes: 16 << 20 },
      )
      assert.match(printed[0], /^Script failed.*cell_run_ms/s)
      assert.match(printed[1], /^Script failed.*memory/s)
      assert.match(printed[2], /^Script failed.*stack overflow/s)
      assert.match(printed[3], /^Script completed.*42/s)
    })
  })
}

test('a cell whose Worker fails runs again in another, but not for ever', async () => {
  const run = (failures) => probe('cells', { scripts: ['return 6 * 7'], dynamic: true, failures })
  const { value } = await run(1)
  assert.match(value.printed[0], /^Script completed.*42/s)
  assert.equal(value.loaded, 2)
  assert.match((await run(1000)).value.printed[0], /^Script outcome unknown/)
})
