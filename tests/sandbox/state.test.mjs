import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { createRunner } from './plans.mjs'

const bytes = readFileSync(new URL(import.meta.resolve('cairn-agent/sandbox.wasm')))
const { result, failure } = await createRunner()

test('the module imports only a clock, and fits in 750 KiB', () => {
  assert.deepEqual(WebAssembly.Module.imports(new WebAssembly.Module(bytes)), [
    { module: 'host', name: 'now', kind: 'function' },
  ])
  assert.ok(bytes.length <= 750 * 1024, `${bytes.length} bytes`)
})

test('a plan sees nothing that the last one did, whether it finished or failed', async () => {
  const meddle = `globalThis.left = 1; Object.prototype.left = 1; Array.prototype.map = null
    console.log = null; Object.freeze(Math);`
  const look = `return [typeof left, ({}).left, [1].map(String), typeof console.log,
    Object.isFrozen(Math)]`
  const fresh = ['undefined', undefined, ['1'], 'function', false]
  await result(meddle)
  assert.deepEqual(await result(look), fresh)
  await failure(`${meddle} throw new Error('no')`)
  assert.deepEqual(await result(look), fresh)
  assert.equal({}.left, undefined)
})

test("a plan's data is erased from the instance's memory when it ends", async (t) => {
  const created = t.mock.method(WebAssembly, 'Instance')
  const own = await createRunner({ module: new WebAssembly.Module(bytes) })
  const secret = 'correct horse battery staple'
  const holdsSecret = () =>
    created.mock.calls.some(({ result }) =>
      Buffer.from(result.exports.memory.buffer).includes(secret),
    )
  const code = `const copies = Array.from({ length: 50000 }, (_, i) => [input.secret, i].join())
    return await tools.look()`
  assert.equal(await own.result(code, { input: { secret }, tools: { look: holdsSecret } }), true)
  assert.equal(holdsSecret(), false)
})

test('each plan has its own random numbers and the present time', async () => {
  const draws = new Set()
  for (let i = 0; i < 200; i++) draws.add(await result('return Math.random()'))
  assert.equal(draws.size, 200)
  const before = Date.now()
  assert.ok((await result('return Date.now()')) >= before)
})

test('a plan has no way out but its tools', async () => {
  const names = ['process', 'require', 'fetch', 'setTimeout', 'WebAssembly', 'std', 'os', 'html']
  const code = `const global = tools.any.constructor('return globalThis')()
    return input.names.filter((name) => name in global)`
  assert.deepEqual(await result(code, { input: { names } }), [])
  assert.match(await failure(`await import('node:fs')`), /cannot import/)
})

test('more plans than there are instances run at once, each with its own state', async () => {
  const code = `globalThis.mine = [input.id]
    for (let i = 0; i < 3; i++) mine.push(await tools.echo(mine[i] + 1))
    return mine`
  const ids = Array.from({ length: 150 }, (_, id) => id * 10)
  const tools = { echo: (value) => value }
  assert.deepEqual(
    await Promise.all(ids.map((id) => result(code, { input: { id }, tools }))),
    ids.map((id) => [id, id + 1, id + 2, id + 3]),
  )
})

test('a tool may run another plan on the same executor', async () => {
  const tools = { inner: (n) => result('return input.n * 2', { input: { n } }) }
  assert.equal(await result('return 1 + (await tools.inner(20))', { tools }), 41)
})

test('bad options and a wrong module fail initialization by name', async () => {
  const empty = new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0))
  for (const [options, message] of [
    [{ timeoutMs: 0 }, /timeoutMs/],
    [{ timeoutMs: Number.NaN }, /timeoutMs/],
    [{ memoryLimitBytes: 1000 }, /memoryLimitBytes/],
    [{ memoryLimitBytes: 2 ** 32 }, /memoryLimitBytes/],
    [{ maxStackBytes: '512' }, /maxStackBytes/],
    [{ module: empty }, /not cairn's sandbox\.wasm/],
  ]) {
    await assert.rejects(createQuickJsBrowserCodePlanExecutor(options), {
      code: 'executor_initialization_failed',
      message,
    })
  }
})
