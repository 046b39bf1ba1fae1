import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { ACCEPTED_SYNTAX } from '../../dist/plans/jail/syntax.js'
import { errorOf, jail, resultOf, run } from './support.mjs'
import { CASES } from './syntax-cases.mjs'

const AsyncFunction = (async () => {}).constructor
const handlers = {
  echo: ({ input, ok }) => ok(input),
  fail: ({ err }) => err({ code: 'no', message: 'It failed' }),
}
const tools = { echo: async (input) => input, fail: () => Promise.reject(new Error('It failed')) }

test('the docs and the cases cover each entry of the accepted syntax', () => {
  const page = readFileSync('docs/code-plans.md', 'utf8').toLowerCase().replace(/ +/g, ' ')
  assert.deepEqual(Object.keys(CASES), Object.keys(ACCEPTED_SYNTAX))
  for (const entry of Object.keys(ACCEPTED_SYNTAX)) assert.ok(page.includes(`| ${entry} |`), entry)
})

for (const [entry, plans] of Object.entries(CASES)) {
  test(`JailJS agrees with V8 on ${entry}`, async (t) => {
    for (const code of plans) {
      await t.test(code.trim().slice(0, 60), async () => {
        const expected = await new AsyncFunction('tools', `'use strict'; ${code}`)(tools)
        assert.notEqual(expected, undefined)
        assert.deepEqual(await resultOf(jail, code, { handlers }), expected)
      })
    }
  })
}

test('other syntax is refused by name and line before any tool runs', async () => {
  const refused = {
    'with ({}) {}': /'with'/,
    'import("x")': /accept import\(\)/,
    'function f() { return new.target }': /accept new\.target/,
    'a: b: for (;;) {}': /accept two labels/,
    'const { a = b, b } = {}': /a use of b/,
    'const f = (a = b, b) => a': /a use of b/,
    'for (const x of x) {}': /a use of x/,
    'switch (1) { case 0: let z; case 1: z }': /a use of z/,
    'switch (1) { case 0: function z() {} case 1: z() }': /a use of z/,
    'const f = function g() { g = 1 }; f()': /an assignment to g/,
    'return /(/': /Invalid regular expression/,
    'return () => /\\p{Nothing}/u': /Invalid regular expression/,
    debugger: /accept debugger/,
    'class A { static {} }': /accept a static block/,
    'return [1, , 2]': /accept a hole in an array literal/,
    'using file = null': /using/,
    'eval("1")': /accept eval/,
    'new Function("")': /accept Function/,
    'globalThis.x': /accept globalThis/,
    'Map = null': /accept an assignment to Map/,
  }
  for (const [code, name] of Object.entries(refused)) {
    const { error, events } = await run(jail, `await tools.echo(1)\n${code}`, { handlers })
    assert.match(error, name)
    assert.match(error, /^SyntaxError: .*\(line 2\)$/)
    assert.equal(events.length, 2)
  }
})

test("locales and web globals are V8's own", async () => {
  const code = `const jobs = []; queueMicrotask(() => jobs.push(1)); await 0
    return [(1589.59).toLocaleString('en-US', { style: 'currency', currency: 'USD' }), jobs,
      new Date(0).toLocaleDateString('en-US', { timeZone: 'America/New_York', weekday: 'long' }),
      ['Zoe', 'alice'].sort(new Intl.Collator('en').compare), new URL('/a?b=1', 'http://c').searchParams.get('b'),
      String(new URLSearchParams({ a: 'b c' })), atob(btoa('a')), structuredClone(new Map([[1, [2]]])),
      new TextDecoder().decode(new TextEncoder().encode('é')), crypto.randomUUID().length,
      Iterator.from([1]).map((n) => n + 1).toArray()]`
  assert.deepEqual(await resultOf(jail, code), await new AsyncFunction(code)())
})

test('a global that only a host has fails the plan, even if that is caught', async () => {
  for (const name of ['fetch', 'Buffer', 'require', 'setTimeout', 'document']) {
    const code = `try { ${name}.a } catch {}\nawait tools.echo(1)`
    const { error, events } = await run(jail, code, { handlers })
    assert.match(error, RegExp(`^${name} is not available.*line 1`))
    assert.equal(events.length, 2)
  }
  assert.equal(await resultOf(jail, 'try { mine } catch { return typeof fetch }'), 'undefined')
})

test("a plan cannot change the host's built-ins by accident", async () => {
  for (const code of [
    'Array.prototype.last = 1',
    'const o = {}; o[input.key].polluted = 1',
    'Object.assign(Object.prototype, { polluted: 1 })',
    'delete JSON.parse',
  ]) {
    assert.match(
      await errorOf(jail, code, { input: { key: '__proto__' } }),
      /cannot change a built-in/,
    )
  }
  assert.match(await errorOf(jail, '(() => {}).constructor("return 1")'), /cannot compile code/)
})

test('a plan that closes its own function is refused', async () => {
  assert.match(await errorOf(jail, '}; {'), /unmatched/)
})

test('a plan too large for Babel is refused', async () => {
  assert.match(await errorOf(jail, '1;'.repeat(20_000)), /up to 32768 characters/)
  assert.match(await errorOf(jail, '{ const [a] = [] }'.repeat(101)), /more than 100 destructuring/)
})
