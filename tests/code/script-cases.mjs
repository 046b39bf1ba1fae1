// Scripts as models write them, which plans and cells must read alike on every executor.
// `tools.echo` gives back its input, and `tools.fail` rejects with "It failed".

const WORK = 'await tools.echo({ n: 1 })\n  await tools.echo({ n: 2 })\n  return 7'
const MAIN = `async function main() {\n  ${WORK}\n}\n`
const ARROW = `async () => {\n  ${WORK}\n}`

/** Each makes the calls 1 and 2, and gives 7. */
export const GIVING = [
  `${MAIN}main();`,
  `${MAIN}main()`.replaceAll('\n', '\r\n'),
  `const a = 1\n${MAIN}main().catch(console.error) // Go`,
  `${MAIN}const a = 1\nmain()\n  .then((n) => n)\n  .catch((error) => {\n    throw error\n  })`,
  `  ${MAIN}  await main()\n  /* Done */`,
  `main()\n${MAIN}`,
  `const run = ${ARROW}\nrun()`,
  `let größe = async function () { ${WORK} }; größe()`,
  `const a = 1, run = ${ARROW}, result = run()\nreturn result`,
  `let run\nrun = ${ARROW}\nreturn run()`,
  `(${ARROW})();`,
  `const a = 1;\n(${ARROW})().catch(console.error)`,
  `function unused() {}\n(async function () { ${WORK} }())`,
  `const helper = async () => {}\n(${ARROW})()`,
  ARROW,
  `const a = 1\n${ARROW}`,
  `const a = 1;\n(${ARROW})`,
  `async function () { ${WORK} }`,
  `\`\`\`js\n${WORK}\n\`\`\``,
  `\uFEFF\`\`\`javascript\r\n${MAIN}main()\r\n\`\`\`\r\n`,
  `// @exec: {"yield_time_ms": 60000}\n~~~\n${WORK}\n~~~`,
  // Brackets and names in literals and comments are not code.
  `const a = ['}', "(", /[/{]'/, \`\${'}'} ) \${\`{\`}\`, 4 / 2 / 1] // {\n${MAIN}main()`,
  `async function unused() { return tools.fail() }\n${WORK}`,
  `${WORK}\nasync function unused(id) { await tools.fail() }`,
  `const unused = () => tools.fail()\n${WORK}`,
  // Functions that are only arguments, and some that look so.
  `await Promise.all([1, 2].map(async (n) => tools.echo({ n })))\nreturn 7`,
  `await(${ARROW})()`,
  `// [].map(\n${ARROW}`,
  `/* a, */ ${ARROW}`,
  `const a = 1;(() => tools.echo({ n: 1 }).then(() => tools.echo({ n: 2 })).then(() => 7))()`,
  `const go = () => tools.echo({ n: 1 }).then(() => tools.echo({ n: 2 })).then(() => 7)\ngo()`,
  `${MAIN}return Promise.all([main].map((f) => f())).then(([n]) => n)`,
  `const first = tools.echo({ n: 1 })\nfirst.then(() => tools.echo({ n: 2 }))\nreturn 7`,
  `[1].forEach(${ARROW})\nreturn 7`,
  `${MAIN}void main()\nreturn 7`,
  `${MAIN}if (true) {\n  main()\n}\nreturn 7`,
]

const REFUND = 'async function refund(id) { return tools.echo({ id }) }\n'
const LOOKUP = 'const ids = await tools.echo([1, 2])\n'

/** Each has a helper that it does not need, makes no call, and gives 6. */
export const HELPED = [
  `${REFUND}return [1, 2, 3].reduce((a, b) => a + b)`,
  `return 6\n${REFUND}`,
  `${REFUND}const refundAll = (ids, { dry } = {}) => ids.map(refund)\nreturn 6`,
  'const refund = async ({ id, why = "" }) => { await tools.echo({ id }) }\nreturn 6',
  'const refund = id => tools.echo({ id })\nreturn 6',
  'const api = { async refund(id) { await tools.echo({ id }) } }\nreturn 6',
  'function now() { return Date.now() }\nreturn 6',
]

/** Each fails so, before any call. */
export const REFUSED = [
  [`const LIMIT = 5\n${MAIN}`, /defines main but never calls it/],
  [`const a = 1; const main = ${ARROW};`, /defines main but never calls it/],
  [`// main does the work\nconst name = 'main()'\n${MAIN}return name`, /defines main/],
  [`const a = 1, main = ${ARROW}, b = 2`, /defines main/],
  [`main = ${ARROW}`, /defines main/],
  [`const job = { run: ${ARROW} }`, /defines job/],
  [`${MAIN}main`, /defines main/],
  [`${MAIN}await main;`, /defines main/],
  [`await tools.echo({})\n${MAIN}console.log('Done')`, /defines main/],
  ['async function main(n) { if (n) await main(n - 1) }', /defines main/],
  [`async function step() { ${WORK} }\nasync function go() { await step() }`, /defines go/],
  [`const go = ${ARROW}\nreturn 'Done'`, /defines go/],
  ['const rows = await tools.echo({})\nasync function go() { console.log(rows) }', /defines go/],
  [`${REFUND}async function report() { await refund(1) }\nconsole.log(1)`, /"await report\(\)"/],
  [`async function report() { await refund(1) }\n${REFUND}return 1`, /"await report\(\)"/],
  [`${LOOKUP}async function sendAll() { await tools.echo({}) }\nreturn 'sent'`, /defines sendAll/],
  [`${LOOKUP}const sendAll = () => Promise.all(ids.map(tools.echo))\nreturn 1`, /defines sendAll/],
  [`${LOOKUP}${REFUND}function all() { return ids.map(refund) }\nreturn 1`, /defines all/],
  [`${LOOKUP}async function all({ n } = {}) { await tools.echo({}) }\nreturn 1`, /defines all/],
  [`${LOOKUP}async function send() { await tools.echo({}) }\nreturn { send: 1 }`, /defines send/],
  [`${LOOKUP}async function send() { return tools.echo({}) }\nreturn 'sent'`, /defines send/],
  [`${LOOKUP}async function send() { for (const n of [1]) await tools.echo(n); return 1 }`, /send/],
  [`const LIMIT = 5\n${REFUND}`, /defines refund but never calls it: write its steps/],
  ['async function main(id) { await tools.echo({ id }) }\nreturn 1', /calls it: write its steps/],
  [`class Job { async run() { ${WORK} } }`, /defines Job/],
  [`const job = { async run() { ${WORK} } }`, /defines job/],
  [`${MAIN}return main`, /function/],
  [`async ({ tools }) => { ${WORK} }`, /body of a function/],
  [`const a = 1;\n(async function (tools) { ${WORK} })`, /body of a function/],
  ['async function main() { await new Promise(() => {}) }\nmain()', /settle/],
]

/** Each meets the failure of `tools.fail` where nothing awaits it. */
export const FAILING = [
  'async function main() { await tools.fail() }\nmain()',
  'async function main() { await tools.fail() }\nmain()\nconsole.log("Started")',
  '[1, 2].forEach(async () => { await tools.echo({}); await tools.fail() })',
  'tools.fail(); return "Done"',
  'tools.echo({}).then(() => tools.fail())',
]

const UNAWAITED = 'const s = tools.echo(1)\n'
const AWAIT_IT = /TypeError: a promise .*await it/
const ONE_ARGUMENT = /TypeError: a tool takes one argument, but got 2/

/** Each fails so, and no tool gets an object. */
export const MISTAKEN = [
  [`${UNAWAITED}await tools.echo({ text: s + 'new line' })`, AWAIT_IT],
  [`${UNAWAITED}await tools.echo({ text: \`Dear \${s}\` })`, AWAIT_IT],
  [`${UNAWAITED}await tools.echo({ text: [s].join() })`, AWAIT_IT],
  [`${UNAWAITED}await tools.echo({ text: s.toString() })`, AWAIT_IT],
  [`${UNAWAITED}await tools.echo({ text: JSON.stringify({ s }) })`, AWAIT_IT],
  [`${UNAWAITED}await tools.echo({ isOver: s > 100 })`, AWAIT_IT],
  ['const get = async () => 1\nawait tools.echo({ text: String(get()) })', AWAIT_IT],
  ['await tools.echo({ command: "ls" }, { cwd: "sub" })', ONE_ARGUMENT],
  ['await tools.echo({ query: "a" }, 10)', ONE_ARGUMENT],
  ['await tools.echo({}, await 10)', ONE_ARGUMENT],
  ['await tools.echo(...[{}, 10])', ONE_ARGUMENT],
  ['await tools.echo.bind(null, {})({})', ONE_ARGUMENT],
  ['await Promise.allSettled([{}].map((each) => tools.echo(each, 10)))', ONE_ARGUMENT],
]

/** Each calls `tools.echo` with `{n: 1}`, and perhaps with more that means nothing. */
export const PASSING = [
  'await Promise.all([{ n: 1 }].map(tools.echo))',
  'await Promise.all(Array.from([{ n: 1 }], tools.echo))',
  'await Array.fromAsync([{ n: 1 }], tools.echo)',
  'await Promise.all([{ n: 1 }].values().map(tools.echo))',
  'new Set([{ n: 1 }]).forEach(tools.echo)',
  'await Promise.all([{ n: 1 }].map((...all) => tools.echo(...all)))',
  'await tools.echo({ n: 1 }, undefined)',
]

const TYPES = /line 2.*not TypeScript/
/** Each is the second line of a script that does not compile. */
export const FOREIGN = [
  ['const n: number = 1', TYPES],
  ['function f(a: string, b) {}; f()', TYPES],
  ['const f = async ({ a }: Row): Promise<void> => {}; f()', TYPES],
  ['const f = (a?: Row) => 1; f()', TYPES],
  ['function f(): void {}; f()', TYPES],
  ['const rows = input as Row[]', TYPES],
  ['const n = input!.n', TYPES],
  ['const seen = new Map<string, number>()', TYPES],
  ['try {} catch (error: any) {}', TYPES],
  ['class A { private n = 1 }; new A()', TYPES],
  ['interface Row { n: number }', TYPES],
  ['type Row = { n: number }', TYPES],
  ['enum Kind { A }', /plain object/],
  ['await tools.echo<Row>({})', /not TypeScript: remove <Row>/],
  ['import fs from "node:fs"', /line 2.*cannot import/],
  ['import { a } from "b"', /line 2.*cannot import/],
  ['export default async function main() {}', /line 2.*remove `export`/],
  ['export const a = 1', /line 2.*remove `export`/],
  ['return <p class="a">It\'s</p>', /line 2.*not JSX/],
  ['const a = [1].map((n) => <Row n={n} />)', /line 2.*not JSX/],
  ['def f(a):', /line 2.*not Python/],
  ['[1].map((n) => await tools.echo(n))', /line 2.*make that function `async`/],
  ['Here it is:\n```js\nreturn 1\n```', /no Markdown/],
]

export const ID = '7314159265358979323'
const PARSED = `JSON.parse((await tools.echo({ text: '{"id":${ID}}' })).text)`

/** Each gives ID as its true digits, though a Number cannot hold it. */
export const EXACT = [
  `return String(${PARSED}.id)`,
  `return JSON.stringify(${PARSED}, null, 0).slice(6, -1)`,
  `return \`\${JSON.parse('[-${ID}, 1]', (_, value) => value)[0]}\`.slice(1)`,
  `Number('${ID}'); return (await tools.echo({ id: '${ID}', n: 6.02e23 })).id`,
]

/** Each would give a tool ID rounded, in its last call. */
export const ROUNDED = [
  `await tools.echo({ id: ${ID} })`,
  `await tools.echo({ id: Number(${PARSED}.id) })`,
  `await tools.echo({ ids: ['${ID}'].map(Number) })`,
  `await tools.echo({ id: parseInt('${ID}', 10) })`,
  `await tools.echo({ id: -(+'${ID}') })`,
  `await tools.echo({ url: \`/orders/\${Number('${ID}')}.json\` })`,
  `await tools.echo({ id: Number('${ID}000000') })`,
]
