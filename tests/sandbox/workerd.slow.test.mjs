import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { after, test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { build } from 'vite'
import { BOTTOMLESS, DEEP, ENDLESS, GREEDY } from './hostile.mjs'

// As Wrangler would: resolve with the `workerd` condition, and leave the module to the platform.
const { output } = await build({
  configFile: false,
  logLevel: 'error',
  ssr: { noExternal: true, resolve: { conditions: ['workerd'] } },
  build: {
    ssr: fileURLToPath(new URL('worker.mjs', import.meta.url)),
    write: false,
    rolldownOptions: { external: [/\.wasm$/], output: { paths: () => './sandbox.wasm' } },
  },
})
const wasm = readFileSync(new URL(import.meta.resolve('cairn-agent/sandbox.wasm')))
const workerd = new Miniflare(
  convertV4MiniflareOptions({
    modules: [
      { type: 'ESModule', path: 'worker.js', contents: output[0].code },
      { type: 'CompiledWasm', path: 'sandbox.wasm', contents: wasm },
    ],
    compatibilityDate: '2026-01-01',
    cf: false,
    telemetry: { enabled: false },
  }),
)
after(() => workerd.dispose())

async function run(code, limits = { timeoutMs: 60_000 }, frozen = true) {
  const body = JSON.stringify({ code, limits, frozen })
  const response = await workerd.dispatchFetch(await workerd.ready, { method: 'POST', body })
  assert.equal(response.status, 200)
  return response.json()
}

async function assertAllFail(plans, expected, limits, frozen) {
  for (const [name, code] of Object.entries(plans)) {
    assert.match((await run(code, limits, frozen)).error ?? 'done', expected, name)
    assert.equal((await run('return 1 + (await tools.wait(41))')).result, 42, name)
  }
}

test('the budget holds while the clock is frozen', () =>
  assertAllFail(ENDLESS, /time limit/, { timeoutMs: 30 }, true))

test("the budget holds on workerd's own clock", () =>
  assertAllFail(ENDLESS, /time limit/, { timeoutMs: 30 }, false))

test('the memory cap holds', () => assertAllFail(GREEDY, /out of memory/))

test('endless recursion is a clean error', () => assertAllFail(BOTTOMLESS, /stack overflow/))

test('a promise that nothing can settle fails', () =>
  assertAllFail({ promise: 'await new Promise(() => {})' }, /nothing can settle/))

test('recursion goes 1,000 deep', async () => {
  for (const [name, code] of Object.entries(DEEP)) {
    const { result, error } = await run(code)
    assert.equal(result, 1000, `${name}: ${error}`)
  }
})

test('requests that overlap share the executor', async () => {
  const ids = Array.from({ length: 24 }, (_, id) => id)
  const outcomes = await Promise.all(
    ids.map((id) => run(`return tools.wait(await tools.wait(${id}))`)),
  )
  assert.deepEqual(
    outcomes.map(({ result }) => result),
    ids,
  )
})
