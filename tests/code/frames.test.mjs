// A cell as a function of its frames: on a clock of the test's own, and with JSON as it arrives.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readMessages } from '../../dist/remote/instance.js'
import { ID } from './script-cases.mjs'
import { sandbox } from './support.mjs'

const LIMITS = {
  max_frame_bytes: 1e6,
  memory_bytes: 64e6,
  run_ms: 500,
  total_ms: 60_000,
  calls: 100,
  sent_bytes: 1e6,
  output_bytes: 1e4,
  store_bytes: 1e4,
}

/** Starts a cell. Each reading of its clock takes `tick` ms. Steps give their frames as text. */
function startCell(code, members = {}, tick = 0) {
  const clock = { now: 0 }
  const host = { now: () => (clock.now += tick) }
  const { exports } = new WebAssembly.Instance(sandbox, { host })
  const send = (frame) => {
    const bytes = Buffer.from(frame)
    const inbox = exports.mailbox_inbox(bytes.length)
    new Uint8Array(exports.memory.buffer).set(bytes, inbox)
    try {
      exports.cells_receive()
    } catch {
      assert.ok(exports.cells_recover(false))
    }
    const { memory, mailbox_outbox, mailbox_outbox_size } = exports
    const outbox = new Uint8Array(memory.buffer, mailbox_outbox(), mailbox_outbox_size())
    return readMessages(outbox).map(({ text }) => text)
  }
  const start = { type: 'cell.start', cell: 'c', run: 1, now: 1, language: 2, code, ...LIMITS }
  return {
    clock,
    started: send(JSON.stringify({ ...start, ...members })),
    answer: (call, json) =>
      send(
        `{"type":"cell.input","run":1,"now":1,"call":${call},"status":"completed","value":${json}}`,
      ),
  }
}

const inputsOf = (frames) => frames.flatMap((frame) => /"input":(.*)\}$/.exec(frame)?.[1] ?? [])

test('a cell is stopped by the clock, within a fifth of its limit', () => {
  for (const code of [
    'for (;;) {}',
    'for (;;) await null',
    'for (;;) try { for (;;); } catch {}',
    '/^(a+)+$/.test("a".repeat(50) + "!")',
    '[].includes.call({ length: 2 ** 53 }, 1)',
    'const text = "a".repeat(1e7); for (;;) text.indexOf("b")',
    'for (let n = 3n; ; ) n = (n * n) % 10n ** 20000n',
  ]) {
    const { started, clock } = startCell(code, {}, 10)
    assert.match(started.at(-1), /limits.cell_run_ms/, code)
    assert.ok(clock.now >= 500 && clock.now <= 600, `${code}: ${clock.now}`)
  }
})

test('a step that is replayed may take longer than it first did', () => {
  const code = 'for (let i = 0; i < 1e6; i++); await tools.a(); for (let i = 0; i < 1e6; i++);'
  assert.match(startCell(code, {}, 10).started.at(-1), /limits.cell_run_ms/)
  const replay = startCell(code, { past_calls: 1 }, 10)
  assert.deepEqual(inputsOf(replay.started), ['{}'])
  assert.match(replay.answer(1, 'null').at(-1), /limits.cell_run_ms/)
})

const PASS_ON = `const row = await tools.get(); store('id', row.id); text(row)
  await tools.put({ ...row, url: '/' + row.id, kept: load('id'), small: 5n })`

test('a long integer goes from one tool to the next digit for digit', () => {
  const row = `{"id":${ID},"ids":[-9007199254740993,123456789012345678901234567890]}`
  const frames = startCell(PASS_ON).answer(1, row)
  assert.deepEqual(inputsOf(frames), [`${row.slice(0, -1)},"url":"/${ID}","kept":${ID},"small":5}`])
  assert.equal(JSON.parse(frames.at(-1)).text, `${row}\n`)
})

test('a cell of the first language makes the calls that it always made', () => {
  const first = { language: undefined }
  const rounding = startCell('await tools.put(await tools.get())', first)
  assert.deepEqual(inputsOf(rounding.answer(1, `{"id":${ID}}`)), ['{"id":7314159265358979000}'])
  for (const [code, inputs] of [
    ['async function main() {}\nawait tools.a({ n: 1 })', ['{"n":1}']],
    ['tools.a({ n: Date.parse("Q3 2024") }, {})', ['{"n":1704067200000}']],
    [
      'const p = Promise.resolve(); tools.a([String(p), JSON.stringify(p), !tools.b, !console.table])',
      ['["[object Promise]","{}",false,true]'],
    ],
    ['async () => { await tools.a({ n: 1 }) }', ['{"n":1}']],
    ['tools.a({ n: 1 });\nasync () => { await tools.a({ n: 2 }) }', ['{"n":1}']],
  ]) {
    assert.deepEqual(inputsOf(startCell(code, first).started), inputs)
  }
})
