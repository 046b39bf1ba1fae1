import { type Checks, matches, same, turn } from './rig.js'

async function crossesUnchanged(rig: Parameters<Checks[string]>[0], value: unknown) {
  rig.gift = value
  const code = 'await tools.echo(input.value); return [input.value, await tools.give()]'
  await rig.gives(code, [value, value], { input: { value } })
  same(rig.echoed.pop(), value)
}

export const PLAN_CHECKS: Checks = {
  async 'a plan reads its input and returns a value'(rig) {
    await rig.gives('return input.a + 1 // the sum', 2, { input: { a: 1 } })
    await rig.gives('', undefined)
  },

  async 'a Markdown fence round a plan is removed'(rig) {
    await rig.gives('```js\nreturn 1\n```', 1)
    await rig.gives('\uFEFF```javascript\r\nreturn 1\r\n```\r\n', 1)
  },

  async 'a plan wrapped in a function is run or refused'(rig) {
    await rig.gives('async () => {\n  return await tools.echo(1)\n}', 1)
    await rig.gives('(async () => { return 2 })();', 2)
    await rig.gives('// First\n/* second */ async () => { return 2 }; // last', 2)
    await rig.gives('(async function main() { return tools.echo((() => 2)()) })()', 2)
    await rig.gives('(() => {})()\nreturn 2', 2)
    await rig.fails('async input => { return 2 }', /body of a function/)
    await rig.fails('async function main() {\n  return 3\n}', /main/)
    await rig.fails('// First\nconst main = async () => {\n  return 3\n};', /main/)
    await rig.gives('async function main() {\r\n  return 3\r\n}\r\nawait main();\r\n', 3)
    await rig.fails('async function main() {\n  throw new Error("lost")\n}\nmain()', /lost/)
    await rig.gives('async function main() {\n  return 3\n}\nreturn main()', 3)
    await rig.gives('async function main() {\n  return 3\n}\nmain(); // Run it', 3)
    await rig.gives('async function main() {\n  return 3\n}\nmain().catch(console.error)', 3)
  },

  async "a plan that ends by calling its own function has that call's outcome"(rig) {
    const main = 'async function main(n = 3) {\n  return n\n}\n'
    await rig.gives(`const two = 2\nfunction other() {}\n${main}main(two)`, 2)
    await rig.gives(`${main}\n// Run it\nmain()\n// Done`, 3)
    await rig.gives(`${main}main().catch((error) => {\n  console.error(error);\n});`, 3)
    await rig.gives(`${main}main()\n  .then((n) => n + 1)`, 4)
    await rig.gives(`${main}main(); return 5`, 5)
    await rig.gives('await (async () => {\n  return 3\n})()', 3)
    await rig.fails(
      'const a = 1\nasync function main() {\n  throw Error("lost")\n}\nmain()',
      /lost/,
    )
    await rig.gives(`return String(\`\n${main}main()\`)`, `\n${main}main()`)
  },

  async 'a tool is reached by any spelling of its path'(rig) {
    const paths =
      "tools['my-app'].items.list, tools['my-app.items.list'], tools['my-app.items'].list"
    await rig.gives(`return Promise.all([${paths}].map((f) => f()))`, Array(3).fill('listed'))
    await rig.gives("return Object.keys(tools['my-app'])", ['items'])
  },

  async 'plans share no state, in turn or at once'(rig) {
    const code = 'var n = (n ?? 0) + input.n; await tools.slow(); return n'
    await Promise.all([1, 2, 3].map((n) => rig.gives(code, n, { input: { n } })))
    await rig.gives('return typeof n', 'undefined')
  },

  async "the host's globals are absent"(rig) {
    const code =
      'return [typeof fetch, typeof setTimeout, typeof process, typeof window, typeof html]'
    await rig.gives(code, Array(5).fill('undefined'))
  },

  async 'console output becomes events'(rig) {
    await rig.run('console.warn("low", { left: 1 })')
    const logs = rig.events.flatMap((e) => (e.type === 'plan.console' ? [e.level, e.args] : []))
    same(logs, ['warn', ['low', { left: 1 }]])
  },

  async 'catch runs round a failing awaited tool'(rig) {
    await rig.gives(
      'try { await tools.fail(); return "missed" } catch { return "caught" }',
      'caught',
    )
  },

  async 'finally runs round await, and for await works'(rig) {
    await rig.gives(
      'let s = ""; try { s += await tools.echo("a") } finally { s += "b" } return s',
      'ab',
    )
    await rig.gives('let s = 0; for await (const n of [tools.echo(1), 2]) s += n; return s', 3)
  },

  async 'standard built-ins and syntax are there'(rig) {
    const code = `class A { get n() { return 1 } }
      return [new Map([[1, 2]]).get(1), new Set([1, 1]).size, NaN, Infinity, 10n, new A().n,
        /(?<y>\\d+)/.exec('a12').groups.y, typeof undeclared]`
    await rig.gives(code, [2, 1, Number.NaN, Infinity, 10n, 1, '12', 'undefined'])
  },

  async 'spread and getters follow the standard'(rig) {
    const code = `function* two() { yield 1; yield 2 }
      return [[..."ab"], [...two()], { get n() { return 3 } }.n]`
    await rig.gives(code, [['a', 'b'], [1, 2], 3])
  },

  async 'undefined, NaN, Infinity, -0 and BigInt cross unchanged'(rig) {
    await crossesUnchanged(rig, {
      a: undefined,
      list: [undefined, Number.NaN, -Infinity, -0, 2n ** 70n],
    })
  },

  async 'Date, Map, Set, RegExp and bytes cross unchanged'(rig) {
    await crossesUnchanged(rig, [new Date(5), new Map([[1, new Set([2])]]), /a/g, Uint8Array.of(1)])
  },

  async 'NUL and lone surrogates cross unchanged'(rig) {
    await crossesUnchanged(rig, { 'k\0\ud800': 'a\0b\udc00é😀' })
  },

  async 'a __proto__ key stays an own property'(rig) {
    await crossesUnchanged(rig, JSON.parse('{"__proto__":{"admin":true}}'))
    await rig.gives('return (await tools.give()).admin', undefined)
  },

  async 'what cannot be copied is refused with its path'(rig) {
    const row: Record<string, unknown> = {}
    row.self = row
    rig.gift = { rows: [row] }
    const caught = (call: string) => `try { await ${call} } catch (error) { return error.message }`
    matches(String(await rig.result(caught('tools.give()'))), /rows\[0\]\.self/)
    const cycle = 'const a = {}; a.self = a;'
    matches(String(await rig.result(cycle + caught('tools.echo(a)'))), /\.self/)
    same(rig.echoed, [])
    await rig.fails(`${cycle} return a`, /\.self/)
    await rig.fails('return { go() {} }', /\.go/)
  },

  async "a plan cannot change the host's values or prototypes"(rig) {
    const [input, gift] = [{ list: [1] }, { list: [1] }]
    rig.gift = gift
    const code = `input.list.push(2); (await tools.give()).list.push(2)
      const sent = { list: [1] }; await tools.echo(sent); sent.list.push(2)`
    await rig.result(code, { input })
    same([input, gift, rig.echoed[0]], Array(3).fill({ list: [1] }))
    await rig.run('Object.prototype.fromPlan = 1')
    same('fromPlan' in {}, false)
  },

  async 'a failure gives the value, or the name and line'(rig) {
    await rig.fails('throw { code: 42 }', /"code":42/)
    await rig.fails('await tools.echo()\n\nthrow new RangeError("far")', /RangeError: far.*line 3/)
    await rig.fails('const a = null\nreturn a.b', /TypeError.*line 2/)
    await rig.fails('await tools.echo()\nlet x = ;', /SyntaxError.*line 2/)
  },

  async 'a caught tool error says what went wrong'(rig) {
    const caught = (call: string, fields: string) => `return ${call}.catch((e) => [${fields}])`
    await rig.gives(
      caught('tools.fail()', 'e instanceof Error, e.message, e.type, e.code, e.details'),
      [true, 'None left', 'handler_error', 'sold_out', { left: 0 }],
    )
    await rig.gives(caught('tools.strict({})', 'e.type, e.issues[0].path'), [
      'invalid_input',
      ['n'],
    ])
    await rig.gives(caught('tools.no.such()', 'e.type, e.tool'), ['unknown_tool', 'no.such'])
  },

  async 'calls that are not awaited settle before the plan ends'(rig) {
    const code = `tools.fail().catch(() => {})
      ;[1].forEach(async (n) => tools.echo(await tools.slow(n))); return 0`
    const { status, errors } = await rig.run(code)
    same([status, Object.keys(errors), rig.echoed], ['done', ['call1'], [1]])
    await turn()
    same(rig.events.at(-1)?.type, 'plan.completed')
  },

  async 'a rejection that the plan never handles fails it, and not the host'(rig) {
    await rig.fails('Promise.reject(1); await tools.slow(); return 3', /Uncaught 1/)
    await rig.fails('[1].forEach(async () => { await tools.fail() }); return 3', /None left/)
    await rig.gives('const a = tools.fail(); await tools.slow(); return a.catch(() => 3)', 3)
    await rig.gives('return Promise.race([3, tools.fail()])', 3)
  },
}
