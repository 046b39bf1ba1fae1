// The limits on real workerd and Chromium, whose stacks and clocks differ from Node's.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { after, before, describe, test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { build } from 'vite'
import { bundlePage, launchChromium, servePages } from '../support/chromium.mjs'
import { BOTTOMLESS, DEEP, ENDLESS, GREEDY } from './hostile.mjs'

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url))

async function startWorkerd() {
  // As Wrangler would: resolve with the `workerd` condition, and leave the module to the platform.
  const { output } = await build({
    configFile: false,
    logLevel: 'error',
    ssr: { noExternal: true, resolve: { conditions: ['workerd'] } },
    build: {
      ssr: pathOf('portable.mjs'),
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
  const url = await workerd.ready
  return {
    async run(plan) {
      const body = JSON.stringify(plan)
      return (await workerd.dispatchFetch(url, { method: 'POST', body })).json()
    },
    stop: () => workerd.dispose(),
  }
}

async function startChromium() {
  const files = await bundlePage(pathOf('page'))
  // Before the server, which would keep the process alive if Chromium were missing.
  const browser = await launchChromium()
  const server = await servePages({ files })
  const page = await browser.newPage()
  await page.goto(server.url)
  return {
    run: (plan) => page.evaluate((given) => globalThis.runPlan(given), plan),
    stop: () => browser.close().then(server.close),
  }
}

for (const [name, start] of Object.entries({ workerd: startWorkerd, Chromium: startChromium })) {
  describe(name, () => {
    let platform
    before(async () => {
      platform = await start()
    })
    after(() => platform?.stop())

    async function assertAllFail(plans, expected, options) {
      for (const [kind, code] of Object.entries(plans)) {
        assert.match((await platform.run({ code, ...options })).error ?? 'done', expected, kind)
        const next = await platform.run({ code: 'return 1 + (await tools.wait(41))' })
        assert.equal(next.result, 42, kind)
      }
    }

    test('the budget holds while the clock is frozen', () =>
      assertAllFail(ENDLESS, /time limit/, { timeoutMs: 30, frozen: true }))

    test("the budget holds on the platform's clock", () =>
      assertAllFail(ENDLESS, /time limit/, { timeoutMs: 30 }))

    test('the memory cap holds', () => assertAllFail(GREEDY, /out of memory/))

    test('endless recursion is a clean error', () => assertAllFail(BOTTOMLESS, /stack overflow/))

    test('a promise that nothing can settle fails', () =>
      assertAllFail({ promise: 'await new Promise(() => {})' }, /nothing can settle/))

    test('recursion goes 1,000 deep', async () => {
      for (const [kind, code] of Object.entries(DEEP)) {
        const { result, error } = await platform.run({ code })
        assert.equal(result, 1000, `${kind}: ${error}`)
      }
    })

    test('the globals work, and a missing one fails the plan', async () => {
      const code = `return [new URL('https://münchen.de').host, 1e6.toLocaleString(), crypto.randomUUID().length]`
      assert.deepEqual((await platform.run({ code })).result, [
        'xn--mnchen-3ya.de',
        '1,000,000',
        36,
      ])
      await assertAllFail({ fetch: 'try { fetch } catch {}' }, /fetch is not available/)
    })

    test('many plans overlap', async () => {
      const ids = Array.from({ length: 24 }, (_, id) => id)
      const run = (id) => platform.run({ code: `return tools.wait(await tools.wait(${id}))` })
      const outcomes = await Promise.all(ids.map(run))
      assert.deepEqual(
        outcomes.map(({ result }) => result),
        ids,
      )
    })
  })
}
