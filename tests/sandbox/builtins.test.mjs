import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  assertEachSameAsV8,
  assertSameAsV8,
  draw,
  failure,
  REFUSAL,
  result,
} from './differential.mjs'
import { createRunner } from './plans.mjs'

test('the methods of Set', async () => {
  const methods =
    'union intersection difference symmetricDifference isSubsetOf isSupersetOf isDisjointFrom'.split(
      ' ',
    )
  const apply = (methods, left, right) =>
    [new Set(right), new Map(right.map((key) => [key, 1]))].flatMap((other) =>
      methods.map((method) => {
        const answer = new Set(left)[method](other)
        return answer instanceof Set ? [...answer] : answer
      }),
    )
  const members = ({ list, pick }) => list(5, () => pick([1, 2, 3, '1', -0, Number.NaN]))
  await assertSameAsV8(
    apply,
    draw(200, (ways) => [methods, members(ways), members(ways)]),
  )
  await assertEachSameAsV8([
    () => new Set([1]).union([2]),
    () => new Set([1]).union({ size: -1, has() {}, keys() {} }),
    () => new Set([1]).isSubsetOf({ size: Infinity, has: () => true, keys() {} }),
    () => Set.prototype.union.call(new Map(), new Set()),
  ])
})

test('iterator helpers read and close their source as V8 does', async () => {
  const apply = (length, steps, last) => {
    const log = []
    function* source() {
      try {
        for (let value = 0; value < length; value++) {
          log.push(value)
          yield value
        }
      } finally {
        log.push('closed')
      }
    }
    const callbacks = {
      map: (value, index) => value * 2 + index,
      filter: (value, index) => (value + index) % 3,
      flatMap: (value) => new Set([value, 7]),
      reduce: (sum, value, index) => sum + value * index,
      forEach: (value) => log.push(`saw ${value}`),
    }
    const argument = (name, number) =>
      name === 'take' || name === 'drop' ? number : (callbacks[name] ?? ((value) => value > 2))
    let iterator = source()
    for (const [name, number] of steps) iterator = iterator[name](argument(name, number))
    return [iterator[last](argument(last)), iterator.next(), iterator.return().done, log]
  }
  const inputs = draw(300, ({ below, list, pick }) => [
    below(7),
    list(3, () => [
      pick(['map', 'filter', 'flatMap', 'take', 'drop']),
      pick([0, 1, 2.5, 4, Infinity]),
    ]),
    pick(['toArray', 'forEach', 'reduce', 'some', 'every', 'find', 'next']),
  ])
  await assertSameAsV8(apply, inputs)
  await assertEachSameAsV8([
    () =>
      new Map([[1, 2]])
        .entries()
        .map(([key, value]) => key + value)
        .toArray(),
    () => 'a1b2'.matchAll(/\d/g).reduce((all, [digit]) => all + digit, ''),
    () =>
      Iterator.from({ next: () => ({ value: 1 }) })
        .take(2)
        .toArray(),
    () => [Iterator.from('ab').toArray(), [].values() instanceof Iterator],
    () =>
      new (class extends Iterator {
        next = () => ({ done: true })
      })().toArray(),
    () => new Iterator(),
    () => [1].values().take(-1),
    () => [1].values().map(),
    () =>
      [1]
        .values()
        .flatMap(() => 'text')
        .next(),
    () => {
      const helper = [1].values().map(() => helper.next())
      return helper.next()
    },
  ])
})

test('other recent built-ins', async () => {
  await assertEachSameAsV8([
    () =>
      Array.fromAsync(
        (async function* () {
          yield* [1, 2]
        })(),
        async (value, index) => value + index,
      ),
    () => Array.fromAsync(new Set([Promise.resolve(1), 2])),
    () => Array.fromAsync({ length: 2, 0: Promise.resolve('a') }),
    () => Array.fromAsync(null),
    () => Array.fromAsync([], 1),
    () => Promise.try((a, b) => a + b, 1, 2),
    () => Promise.try(() => JSON.parse('{')).catch((error) => error.name),
    () => [Error.isError(new TypeError()), Error.isError({ message: '' })],
    () => {
      const target = {}
      Error.captureStackTrace(target)
      return typeof target.stack
    },
    () => RegExp.escape(1),
  ])
  await assertSameAsV8(
    (text) => RegExp.escape(text),
    draw(200, ({ list, below, pick }) => [
      String.fromCodePoint(
        ...list(4, () => pick([below(0x100), pick([0x2028, 0xfeff, 0xd800, 0x1f600])])),
      ),
    ]),
  )
})

test('JSON.parse takes only the numbers that JSON has', () =>
  assertSameAsV8(
    (text) => [JSON.parse(text), JSON.parse(`[${text}]`)],
    draw(300, ({ text }) => [text(4, [...'0012-.e+'])]),
  ))

test('a log shows a URL and its parameters as text', async () => {
  const logged = []
  const onEvent = ({ type, args }) => type === 'plan.console' && logged.push(...args)
  const code = `const url = new URL('https://example.com/?a=1'); console.log(url, url.searchParams)`
  await result(code, { onEvent })
  assert.deepEqual(logged, ['https://example.com/?a=1', 'a=1'])
})

test('"not a function" names what was called', async () => {
  const named = {
    'const rows = []; rows.frist()': 'rows.frist is not a function',
    'const é = 1; return é(é ? 1 : 2)': 'é is not a function',
    'const a = { b: [{}] }; a.b[0].c(...[1], a.b.map((x) => x))': 'a.b[...].c is not a function',
    'await [1]\n  .filter((x) => x)\n  .sum()': '[...].filter(...).sum is not a function',
    'const a = {}; [1].map(() => { if (a) a?.b("(") })': 'a?.b is not a function',
    'new Math.max(1)': 'Math.max is not a constructor',
    'class A { m() { this.n() } } new A().m()': 'this.n is not a function',
    '[1].map(undefined)': 'what was given to map is not a function',
    'for (const x of (() => ({ [Symbol.iterator]: () => ({}) }))());': 'not a function',
  }
  for (const [code, message] of Object.entries(named)) {
    assert.equal((await failure(code)).replace(/ \(line \d\)$/, ''), `TypeError: ${message}`)
  }
  assert.equal(
    await result('try { ({}).missing() } catch (error) { return error.name }'),
    'TypeError',
  )
})

test('a global that is known to be missing fails the script even if it is caught', async () => {
  const uses = {
    'fetch("https://example.com")': /^fetch .* call a tool \(line 1\)$/,
    'globalThis.fetch("https://example.com")': /^globalThis\.fetch /,
    'require("fs")': /^require /,
    'process.env.HOME': /^process /,
    'Buffer.from("a")': /^Buffer .* TextEncoder/,
    'setTimeout(() => {})': /^setTimeout /,
    'new Uint8Array(1).toBase64()': /toBase64 .* btoa/,
    'crypto.subtle.digest("SHA-256", new Uint8Array())': /^crypto\.subtle /,
    'new TextDecoder("latin1")': /"latin1"/,
    'new URL("https://☃.example")': /host "☃\.example"/,
    '/(a)/.test("a") && RegExp.$1': /^RegExp\.\$1/,
  }
  for (const [use, name] of Object.entries(uses)) {
    for (const code of [
      `try { ${use} } catch {} finally { return 'done' }`,
      `await Promise.allSettled([(async () => ${use})()]); return 'done'`,
    ]) {
      const error = await failure(code)
      assert.match(error, name)
      assert.match(error, REFUSAL)
    }
  }
})

test('feature tests, and names that a script defines, still work', async () => {
  const code = `const process = (x) => x + 1
    globalThis.Buffer = 2
    let other
    try { misspelled } catch (error) { other = error.name }
    return [typeof fetch, 'require' in globalThis, globalThis.window?.name, typeof Intl.Segmenter, process(Buffer), other]`
  assert.deepEqual(await result(code), [
    'undefined',
    false,
    undefined,
    'undefined',
    3,
    'ReferenceError',
  ])
})

test('a plan that has been refused calls no more tools', async () => {
  let calls = 0
  await failure('try { Buffer } catch {} await tools.send(1)', { tools: { send: () => calls++ } })
  assert.equal(calls, 0)
})

test('they are held to the limits of time, memory and stack', async () => {
  const hurried = await createRunner({ timeoutMs: 20 })
  for (const code of [
    'Iterator.from({ next: Object }).drop(Infinity).next()',
    'Array.prototype.toLocaleString.call({ length: 2 ** 53 - 1 })',
    'const p = new URLSearchParams("a&".repeat(1e4)); for (;;) p.set("b", 1)',
    'const a = "é".repeat(1e5); for (;;) a.localeCompare(a + "b")',
    'for (;;) crypto.getRandomValues(new Uint8Array(65536))',
  ]) {
    assert.match(await hurried.failure(code), /time limit|out of memory/, code)
  }
  const cramped = await createRunner({ memoryLimitBytes: 2 << 20 })
  for (const code of [
    'new URL("x:/" + "é".repeat(4e5))',
    'new URLSearchParams("a&".repeat(3e5))',
    'const all = [new Uint8Array(1e5)]; for (;;) all.push(structuredClone(all[0]))',
    'for (let text = "a"; ; ) text = btoa(text)',
    'Iterator.from({ next: Object }).toArray()',
  ]) {
    assert.match(await cramped.failure(`try { ${code} } catch {}`), /out of memory/, code)
  }
  for (const code of [
    'let deep = []; for (let i = 0; i < 5e4; i++) deep = [deep]; structuredClone(deep)',
    'let it = [1].values(); for (let i = 0; i < 2e4; i++) it = it.drop(0); it.next()',
  ]) {
    assert.match(await failure(code), /stack overflow/, code)
  }
})

test('what they make is freed', async () => {
  const cramped = await createRunner({ memoryLimitBytes: 1 << 20 })
  const code = `for (let i = 0; i < 3000; i++) {
    const text = 'é'.repeat(200) + i
    const url = new URL('https://example.com/?q=' + text)
    url.searchParams.set('a', text)
    url.searchParams.sort()
    structuredClone(new Map([[text, [...new URLSearchParams({ text })]]]))
    new Set([text]).union(new Set([url])).values().flatMap((x) => [x]).take(1).toArray()
    new TextDecoder().decode(new TextEncoder().encode(atob(btoa(text))))
    new Intl.DateTimeFormat('en', { timeStyle: 'long' }).formatToParts(i)
    new Intl.ListFormat().format([text, [i].toLocaleString(), '' + text.localeCompare('é')])
  }`
  await cramped.result(code)
})
