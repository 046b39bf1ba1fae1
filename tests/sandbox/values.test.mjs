import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect } from 'node:util'
import { runInNewContext } from 'node:vm'
import { createRunner } from './plans.mjs'
import { randomValue } from './random-value.mjs'

const { result, failure } = await createRunner()
const SEEDS = 400

/** Unlike deepEqual alone, this also sees the order of keys. */
function assertSame(actual, expected, seed) {
  assert.deepEqual(actual, expected, `seed ${seed}`)
  const show = (value) =>
    inspect(value, { depth: null, maxArrayLength: null }).replace(/^ +at .*$/gm, '')
  assert.equal(show(actual).replace(/[\s,{}]+/g, ''), show(expected).replace(/[\s,{}]+/g, ''))
}

test('any value survives every crossing: input, tool argument, tool result, result', async () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { value } = randomValue(seed)
    const echo = (argument) => {
      assertSame(argument, value, seed)
      return argument
    }
    const options = { input: { value }, tools: { echo } }
    assertSame(await result('return tools.echo(input.value)', options), value, seed)
  }
})

// A round trip would hide a fault that both directions share.
test('a value that a plan builds is the one that V8 builds from the same source', async () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { source, value } = randomValue(seed)
    assertSame(await result(`return ${source}`), value, seed)
  }
})

test('long strings cross whole, in any script', async () => {
  for (const unit of ['a', 'é', '\u0080', '字', '😀', '\ud800', '\0', '\ufeff']) {
    for (const text of [unit.repeat(70_001), `${'a'.repeat(70_001)}${unit}`]) {
      assert.ok((await result('return input.text', { input: { text } })) === text, inspect(unit))
    }
  }
})

test('copies are real values of the other side, and independent', async () => {
  const data = { when: new Date(5), tags: new Set(['a']), error: new RangeError('no'), list: [1] }
  const code = `const { when, tags, error, list } = await tools.get()
    list.push(2)
    return [when.toISOString(), tags.has('a'), error instanceof RangeError, list.length]`
  assert.deepEqual(await result(code, { tools: { get: () => data } }), [
    '1970-01-01T00:00:00.005Z',
    true,
    true,
    2,
  ])
  assert.deepEqual(data.list, [1])
})

test('values of another realm, and a Buffer, cross as their plain kind', async () => {
  const foreign = runInNewContext('({ list: [new Date(1), new Map([[1, {}]])] })')
  assert.deepEqual(await result('return input', { input: { foreign, bytes: Buffer.from('a') } }), {
    foreign: { list: [new Date(1), new Map([[1, {}]])] },
    bytes: Uint8Array.of(97),
  })
})

const REFUSED = {
  'it is a function': '() => 1',
  'it is a symbol': 'Symbol()',
  'it is a promise': 'Promise.resolve()',
  'it is not plain data': 'new (class Point {})()',
  'it is circular': '((o) => { o.self = o; return o })({})',
  'it is nested too deeply': 'Array(300).fill().reduce((inner) => [inner], 0)',
}

for (const [reason, part] of Object.entries(REFUSED)) {
  test(`every crossing refuses with the path: ${reason}`, async () => {
    const source = `({ rows: [0, { owner: ${part} }] })`
    const value = new Function(`return ${source}`)()
    const expected = new RegExp(`Cannot copy .*\\.rows\\[1\\]\\.owner.*: ${reason}`)
    const tools = { get: () => value, put: () => assert.fail('the call was made') }
    const caught = (call) => result(`return ${call}.catch((error) => error.message)`, { tools })
    assert.match(await failure('return 1', { input: value }), expected)
    assert.match(await caught('tools.get()'), expected)
    assert.match(await caught(`tools.put(${source})`), expected)
    assert.match(await failure(`return ${source}`), expected)
  })
}

test('a getter that throws is an error, not a missing key', async () => {
  assert.match(await failure('return { get a() { throw new Error("no") } }'), /Error: no/)
})

test('a log takes what the rule refuses', async () => {
  const logged = []
  const onEvent = ({ type, args }) => type === 'plan.console' && logged.push(args)
  await result('const o = { f() {} }; o.o = o; console.log(o, Symbol())', { onEvent })
  assert.deepEqual(logged, [[{ f: '[Function]', o: '[Circular]' }, '[Symbol]']])
})
