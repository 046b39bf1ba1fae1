// Code Mode as the model sees it.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { LocalHand } from 'cairn-agent'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { aborted, exec, heldTool, openCode, printed, repeat, sandbox, wait } from './support.mjs'

const add = ({ a, b }) => a + b
const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

for (const provider of PROVIDERS) {
  test(`${provider}: the model gets exec and wait, and a cell calls the other tools`, async (t) => {
    const session = await openCode(t, { provider, tools: { add } })
    const told = await session.cell(`
      const sums = await Promise.all([1, 2].map((a) => tools.add({ a, b: 10 })))
      text(sums); console.log('é😀', 1n); return 'end'`)
    assert.equal(told, 'Script completed\nOutput:\n[11,12]\né😀 1\nend\n')
    assert.deepEqual(session.mock.rejections, [])
    assert.deepEqual(
      session.mock.last.tools.map(({ name }) => name),
      ['exec', 'wait'],
    )
    const [outer, ...inner] = session.ofType('tool.call')
    assert.deepEqual(
      inner.map(({ parent, tool, input }) => [parent, tool, input.a]),
      [1, 2].map((a) => [outer.call_id, 'add', a]),
    )
    assert.deepEqual(
      session.calls.map(({ call_id }) => call_id),
      inner.map(({ call_id }) => call_id),
    )
    if (provider === 'codex') assert.equal(session.mock.last.body.tools[0].type, 'custom')
  })
}

test('schemas become TypeScript signatures', async (t) => {
  const parameters = {
    type: 'object',
    properties: {
      query: { type: 'string', description: 'What to find.\r\nAny script.' },
      limit: { type: 'integer', minimum: 1, default: 10 },
      'sort-by': { enum: ['date', 3, null] },
      tags: { type: 'array', items: { type: ['string', 'null'] } },
      pair: { type: 'array', prefixItems: [{ const: 'x' }, { type: 'boolean' }] },
      counts: { type: 'object', additionalProperties: { type: 'number' } },
      tree: { anyOf: [{ $ref: '#/$defs/tree' }, { type: 'null' }] },
    },
    required: ['query'],
    $defs: { tree: { type: 'object', properties: { next: { $ref: '#/$defs/tree' } } } },
  }
  const tools = { 'web-search': { run: () => 'hit', description: 'Search "it".', parameters } }
  const session = await openCode(t, { tools })
  assert.equal(printed(await session.cell('return tools["web-search"]({})')), 'hit')
  assert.equal(
    session.mock.last.tools[0].description.split('declare const tools: ')[1],
    `{
  // Search "it".
  "web-search"(input: {
    // What to find.
    // Any script.
    query: string;
    // integer, default 10, minimum 1
    limit?: number;
    "sort-by"?: "date" | 3 | null;
    tags?: Array<string | null>;
    pair?: ["x", boolean];
    counts?: Record<string, number>;
    tree?: ({
      next?: unknown;
    } | null);
  }): Promise<any>;
};`,
  )
})

test('references that multiply give a bounded signature', async (t) => {
  const $defs = {}
  for (let i = 0; i < 12; i++) {
    const members = Array.from('abcdefgh', (key) => [key, { $ref: `#/$defs/d${i + 1}` }])
    $defs[`d${i}`] = { properties: Object.fromEntries(members) }
  }
  const parameters = { type: 'object', $ref: '#/$defs/d0', $defs }
  const session = await openCode(t, { tools: { wide: { run() {}, parameters } } })
  await session.cell('1')
  assert.ok(session.mock.last.tools[0].description.length < 40_000)
})

test('errors carry their line, and what was printed stays', async (t) => {
  const fail = () => Promise.reject(new Error('disk full'))
  const session = await openCode(t, { tools: { fail, add } })
  assert.equal(
    await session.cell('text("before")\r\n\r\nawait tools.fail()'),
    'Script failed\nOutput:\nbefore\nScript error:\nToolError: disk full (line 3)\n',
  )
  assert.equal(session.ofType('tool.result').at(-1).status, 'failed')
  const cases = [
    ['\nlet x = ;', /SyntaxError: .* \(line 2\)/],
    ['\n\nnull.x', /TypeError: .* \(line 3\)/],
    ['throw { code: 7 }', /Uncaught \{"code":7\}/],
    ['Promise.reject(new Error("lost"))', /Error: lost \(line 1\)/],
    ['await new Promise(() => {})', /nothing will settle/],
    ['await new Promise(() => setTimeout(() => nope, 1))', /ReferenceError/],
    ['exit(1)', /^Script failed.*status other than 0/s],
    ['await tools.missing()', /no tool named "missing"/],
    ['await tools.exec({ code: "1" })', /no tool named "exec"/],
    ['await tools.add(5)', /not a valid JSON object/],
    ['let a = {}; for (let i = 0; i < 200; i++) a = { a }; await tools.add(a)', /nests too deeply/],
    ['await tools["a\\t\\n"]()', /no tool named/],
    ['const f = () => 1 + f(); f()', /stack overflow/],
    ['eval("(".repeat(1e5))', /stack overflow/],
    ['await import("node:fs")', /Script failed/],
    ['// @exec: {"colour": 1}\n1', /colour/],
  ]
  for (const [code, expected] of cases) assert.match(await session.cell(code), expected)
  const caught = 'try { await tools.fail() } catch (e) { text(e.tool, e.status, e.message) }'
  assert.equal(printed(await session.cell(caught)), 'fail failed disk full')
  const late =
    'const a = tools.fail(); await tools.add(); await tools.add(); await a.catch(() => {})'
  assert.equal(printed(await session.cell(late)), '')
  assert.deepEqual(session.mock.rejections, [])
})

test('a memory limit too small for any script is named', async (t) => {
  for (const cell_memory_bytes of [1, 100_000]) {
    const session = await openCode(t, { limits: { cell_memory_bytes } })
    assert.match(await session.cell('text("x".repeat(1e6))'), /limits.cell_memory_bytes/)
  }
})

test('a script is run as models write it', async (t) => {
  const session = await openCode(t, { tools: { add } })
  const wrapped = '// Adds.\r\n/* Twice. */ async () => {\n  return tools.add({ a: 1, b: 2 })\n};'
  assert.equal(printed(await session.cell(wrapped)), '3')
  assert.match(await session.cell('async()=>{\nnull.x}'), /TypeError: .* \(line 2\)/)
  const indented = '\n  // @exec: {"max_output_tokens": 1}\ntext("abcdefghij")'
  assert.match(await session.cell(indented), /left out/)
})

test('what JSON would empty is refused as an input, and printed with its contents', async (t) => {
  const session = await openCode(t, { tools: { add } })
  const refused = [
    ['await tools.add({ a: Promise.resolve(1) })', /at "a", JSON cannot hold a promise: await it/],
    ['await tools.add(new Map([["a", 1]]))', /TypeError: JSON cannot hold a Map/],
    ['await tools.add({ b: { ids: new Set([1]) } })', /at "ids", JSON cannot hold a Set/],
    ['store("seen", new Set([1]))', /a Set/],
    ['store("f", () => 1)', /a function/],
    ['store("s", Symbol())', /store takes a JSON value/],
    ['await tools.add({ a: 0 / 0 })', /at "a", JSON cannot hold NaN/],
    ['await tools.add({ a: [1 / 0] })', /NaN or Infinity/],
    ['await tools.add({ a: "a".trim })', /a function: call it/],
    ['await tools.add({ a: new Error("why") })', /an Error: use its message/],
    ['const map = new Map(); text(map.set(1, map))', /stack overflow/],
  ]
  for (const [code, expected] of refused) assert.match(await session.cell(code), expected)
  assert.deepEqual(session.calls, [])
  const values = 'new Map([["a", new Set([1n])]]), [new Error("no"), /x/g, Promise.resolve()]'
  assert.equal(
    printed(await session.cell(`text(${values})`)),
    '[["a",["1"]]] ["Error: no (line 1)","/x/g","[a promise: await it]"]',
  )
})

test('a result that cannot arrive whole rejects', async (t) => {
  const long = () => Array(1000).fill('a row')
  const deep = () => JSON.parse('['.repeat(300) + ']'.repeat(300))
  const session = await openCode(t, {
    tools: { long, deep, big: () => 1n },
    limits: { result_bytes: 5000 },
  })
  const ran = 'ToolError: the tool ran, but its result passes'
  assert.match(await session.cell('await tools.long()'), RegExp(`${ran} limits.result_bytes`))
  assert.match(await session.cell('await tools.deep()'), RegExp(`${ran} limits.nesting`))
  assert.match(await session.cell('await tools.big()'), /ToolError: The tool ran, but .* not JSON/)
})

test('sessions share one sandbox while their cells do not overlap', async (t) => {
  await (await openCode(t)).cell('1')
  const made = t.mock.method(WebAssembly, 'Instance')
  for (let i = 0; i < 3; i++) {
    const session = await openCode(t)
    assert.equal(printed(await session.cell('text(typeof left); left = 1')), 'undefined')
  }
  assert.equal(made.mock.calls.filter((call) => call.arguments[0] === sandbox).length, 0)
})

test('a cell has no I/O, and shares nothing with the last', async (t) => {
  const session = await openCode(t)
  await session.cell('globalThis.left = 1; Object.prototype.left = 1')
  const names = ['left', 'fetch', 'process', 'require', 'std', 'os']
  const told = await session.cell(names.map((name) => `text(typeof ${name})`).join(';'))
  assert.deepEqual(printed(told).split('\n'), Array(names.length).fill('undefined'))
})

test('a tool cannot be called around the cell', async (t) => {
  const script = [{ calls: [{ name: 'add', input: { a: 1, b: 2 } }] }, repeat]
  const session = await openCode(t, { script, tools: { add } })
  assert.match((await session.run('Go.')).ok.message, /no tool named "add".*exec/)
  assert.deepEqual(session.calls, [])
})

test('output keeps its two ends, cut between characters, and counts the rest', async (t) => {
  const session = await openCode(t, { tools: { add } })
  const told = await session.cell(`// @exec: {"max_output_tokens": 100}
    text('first')
    for (let i = 0; i < 3; i++) { text('😀'.repeat(1e6)); await tools.add() }
    text('last\\ud800')`)
  const [, head, omitted, tail] =
    /^(first\n😀+)\n\[(\d+) bytes left out\]\n(😀+\nlast\ufffd)$/u.exec(printed(told))
  const kept = Buffer.byteLength(`${head}${tail}\n`)
  assert.ok(kept <= 400 && kept > 380)
  assert.equal(kept + Number(omitted), 6 + 3 * 4_000_001 + 8)
  assert.ok((await session.cell('for (let i = 0; i < 1e5; i++) text(i)')).length < 100_000)
})

test('an image reaches the model', async (t) => {
  const shot = () => ({ content: [{ type: 'image', data: PNG, mimeType: 'image/png' }] })
  const session = await openCode(t, { tools: { shot } })
  await session.cell('image((await tools.shot()).content[0])')
  assert.deepEqual(session.mock.last.images, [{ mimeType: 'image/png', data: PNG }])
  assert.match(await session.cell('image("https://example.com/a.png")'), /TypeError: image needs/)
})

test('timers fire in order, on a clock that moves only with them', async (t) => {
  const session = await openCode(t)
  const told = await session.cell(`
    const start = Date.now()
    for (let i = 0; i < 1e5; i++);
    text(Date.now() - start)
    clearTimeout(setTimeout(text, 1, 'never'))
    setTimeout(text, 8, 'b'); setTimeout(text, 4, 'a'); setTimeout(text, 1e6, 'never')
    await new Promise((resolve) => setTimeout(resolve, 20))
    text(Date.now() - start >= 20); exit(); text('never')`)
  assert.equal(printed(told), '0\na\nb\ntrue')
})

test('a long cell yields, and wait gives only what is new', async (t) => {
  const slow = heldTool()
  const code = '// @exec: {"yield_time_ms": 5}\ntext("one"); text(await tools.slow())'
  const script = [
    exec(code),
    wait({ yield_time_ms: 1 }),
    () => {
      slow.answer('two')
      return wait()
    },
    wait(),
    'Done.',
  ]
  const session = await openCode(t, { script, tools: { slow } })
  await session.run('Go.')
  const told = session.mock.last.results.map(({ text }) => text)
  assert.deepEqual(told.slice(0, 3), [
    'Script running with cell ID 1\nOutput:\none\n',
    'Script running with cell ID 1\nOutput:\n',
    'Script completed\nOutput:\ntwo\n',
  ])
  assert.match(told[3], /names no cell/)
})

test('a cell goes on while the model thinks', async (t) => {
  const hold = { gate: gate() }
  const script = [
    exec('yield_control(); for (let a = 0; a < 5; a++) await tools.add({ a, b: 1 })'),
    { ...wait(), hold },
    repeat,
  ]
  const session = await openCode(t, { script, tools: { add } })
  const report = session.run('Go.')
  await session.waitFor('tool.result', 6)
  hold.gate.release()
  assert.equal(printed((await report).ok.message), '')
})

for (const [how, ending] of [
  ['terminate', [wait({ terminate: true }), repeat]],
  ['the end of its turn', ['Script terminated']],
]) {
  test(`${how} stops a cell and its calls`, async (t) => {
    const slow = heldTool()
    const script = [exec('yield_control(); store("k", 1); await tools.slow()'), ...ending]
    const session = await openCode(t, { script, tools: { slow } })
    assert.match((await session.run('Go.')).ok.message, /^Script terminated/)
    await aborted(await slow.started)
    assert.equal(session.nested('tool.result')[0].status, 'cancelled')
    assert.equal(session.events.at(-1).event.type, 'result')
    assert.equal(printed(await session.cell('text(load("k"))')), 'undefined')
  })
}

test('cancel stops the first cell of a session', async (t) => {
  const slow = heldTool()
  const session = await openCode(t, { script: [exec('await tools.slow()')], tools: { slow } })
  const id = await session.submit('Go.')
  const report = session.finish(id)
  const signal = await slow.started
  await session.runtime.cancel(session.scope, id)
  assert.equal((await report).status, 'cancelled')
  assert.ok(signal.aborted)
  assert.equal(printed(await session.cell('return 1')), '1')
  assert.deepEqual(session.mock.rejections, [])
})

test('the model is told of calls that `exit` cut off', async (t) => {
  const session = await openCode(t, { tools: { add, slow: heldTool() } })
  const told = await session.cell('tools.slow(); await tools.add(); tools.add(); exit()')
  assert.match(told, /not awaited.*: 2/)
  assert.deepEqual(
    session.calls.map(({ name }) => name),
    ['slow', 'add'],
  )
})

test('a cell that spins after an await is stopped, and other sessions go on', async (t) => {
  const limits = { cell_run_ms: 300, cell_ms: 600 }
  const session = await openCode(t, { tools: { add }, limits })
  const other = await openCode(t)
  const [spun, told] = await Promise.all([
    session.cell('await tools.add(); for (;;) await null'),
    other.cell('return 1'),
  ])
  assert.match(spun, /limits.cell_run_ms/)
  assert.equal(printed(told), '1')
  assert.match(await session.cell('[].includes.call({ length: 2 ** 53 }, 1)'), /limits.cell_run_ms/)
  const steady = 'for (;;) { for (let i = 0; i < 1e5; i++); await tools.add() }'
  assert.match(await session.cell(steady), /limits.cell_ms/)
})

test('memory, calls, timers, results and cells are bounded', async (t) => {
  const limits = { cell_memory_bytes: 4e6, cell_calls: 20, cell_bytes: 50_000, cells: 1 }
  const session = await openCode(t, { tools: { add, big: () => 'x'.repeat(20_000) }, limits })
  const cases = [
    ['const all = []; for (;;) all.push(new ArrayBuffer(1e5))', /limits.cell_memory_bytes/],
    ['for (;;) await tools.add()', /limits.cell_calls/],
    ['for (;;) await new Promise((resolve) => setTimeout(resolve))', /limits.cell_calls/],
    ['for (;;) await tools.big()', /limits.cell_bytes/],
    ['for (;;) await tools.add({ a: "x".repeat(9000), b: [] }).then(() => 0)', /limits.cell_bytes/],
  ]
  for (const [code, expected] of cases) assert.match(await session.cell(code), expected)
  session.mock.script([
    exec('yield_control(); await new Promise((r) => setTimeout(r, 1e6))'),
    exec('1'),
    repeat,
  ])
  assert.match((await session.run('Go.')).ok.message, /not dispatched.*limits.cells/)
})

test('thousands of calls at once keep to parallel_calls', async (t) => {
  let running = 0
  let most = 0
  const echo = async ({ n }) => {
    most = Math.max(most, ++running)
    await new Promise(setImmediate)
    running--
    return n
  }
  const session = await openCode(t, { tools: { echo }, limits: { parallel_calls: 16 } })
  const told = await session.cell(`
    const all = await Promise.all(Array.from({ length: 2000 }, (_, n) => tools.echo({ n })))
    return all.every((n, i) => n === i)`)
  assert.equal(printed(told), 'true')
  assert.equal(most, 16)
})

test('an oversized frame fails alone', async (t) => {
  const remote = () => new LocalHand(sandbox, { max_frame_bytes: 4000 })
  const session = await openCode(t, { remote, tools: { add, big: () => 'x'.repeat(5000) } })
  const told = await session.cell(`
    const calls = [tools.add({ a: 'x'.repeat(5000) }), tools.big(), tools.add({ a: 1, b: 2 })]
    for (const call of await Promise.allSettled(calls)) text(call.value ?? call.reason.message)`)
  assert.match(printed(told), /^the call was not dispatched.*\nthe tool ran, but.*\n3$/)
  assert.match(await session.cell(`// ${'x'.repeat(5000)}`), /not dispatched/)
  assert.match(await session.cell('text("\\0".repeat(1e5))'), /^Script completed/)
})

test('a cell can spawn subagents, which run cells of their own', async (t) => {
  const parent = `
    const spawned = await Promise.all([1, 2].map((n) => tools.spawn_agent({ task: String(n) })))
    const { agents } = await tools.wait_agent({ agent_ids: spawned.map((each) => each.agent_id) })
    return agents.map(({ message }) => message.split('\\n')[2])`
  const script = (request) => {
    if (request.step > 0) return repeat(request)
    return exec(
      request.prompt === 'Go.' ? parent : `return tools.add({ a: ${request.prompt}, b: 5 })`,
    )
  }
  const config = { code_mode: true, subagents: true }
  const session = await openCode(t, { script, config, tools: { add } })
  assert.equal(printed((await session.run('Go.')).ok.message), '["6","7"]')
})

test('Code Mode without a remote fails with the reason', async (t) => {
  const session = await openCode(t, { script: [exec('1')], remote: () => undefined })
  const report = await session.run('Go.')
  assert.equal(report.kind, 'configuration')
  assert.match(report.error, /`remote` option/)
})
