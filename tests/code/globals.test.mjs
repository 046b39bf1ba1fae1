// The sandbox's globals in cells, and the version of the language that a cell keeps.
import assert from 'node:assert/strict'
import { createCipheriv } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { temporaryFolder } from '../support/session.mjs'
import { startExecutor } from './program.mjs'
import {
  heldTool,
  makeHand,
  openCode,
  openWithHands,
  printed,
  repeat,
  runToEnd,
} from './support.mjs'

/** A link to a new hand, on which frames of one type are as release 0.1.0 sent them. */
function dialWithout(type) {
  const strip = (data) => {
    const { language: _, entropy: __, ...older } = JSON.parse(data)
    return older.type === type ? JSON.stringify(older) : data
  }
  const socket = makeHand('box').dial()
  const near = new EventTarget()
  socket.addEventListener('message', ({ data }) =>
    near.dispatchEvent(new MessageEvent('message', { data: strip(data) })),
  )
  return Object.assign(near, { send: (data) => socket.send(strip(data)), close: socket.close })
}

test('a cell has the globals, and its prompt names them and the language', async (t) => {
  const session = await openCode(t)
  const told = await session.cell(`
    const links = ['https://example.com/a?b=1', 'nonsense'].filter((link) => {
      try { return new URL(link) } catch { return false }
    })
    text(links, btoa('a'), (1589.59).toLocaleString('en-US', { style: 'currency', currency: 'USD' }))`)
  assert.equal(printed(told), '["https://example.com/a?b=1"] YQ== $1,589.59')
  assert.match(JSON.stringify(session.mock.requests[0].body), /no TypeScript.* It has URL, .*en-US/)
})

test('a missing global fails a cell that catches it, and its calls are not made', async (t) => {
  const session = await openCode(t, { tools: { send: () => null } })
  const told = await session.cell(`text('before')
    await Promise.allSettled([tools.send({}), (async () => Buffer.from('a'))()])`)
  assert.match(
    told,
    /^Script failed\nOutput:\nbefore\n.*Buffer is not available .*btoa.* \(line 2\)/s,
  )
  assert.deepEqual(session.calls, [])
  assert.equal(printed(await session.cell('text(typeof Buffer)')), 'undefined')
})

test('search parameters and iterators never reach a tool or the model as {}', async (t) => {
  const session = await openCode(t, { tools: { send: () => null } })
  const call = (value) => session.cell(`await tools.send({ value: ${value} })`)
  assert.match(await call('new URLSearchParams("a=1")'), /URLSearchParams: use its toString/)
  assert.match(await call('new Set([1]).keys().map(String)'), /an iterator: use its toArray/)
  await call('new URL("https://example.com")')
  const inputs = session.calls.map(({ input }) => input)
  assert.deepEqual(inputs, [{ value: 'https://example.com/' }])
  const told = await session.cell('text([new URLSearchParams("a=1"), [].keys()])')
  assert.equal(printed(told), '["a=1","[an iterator: use its toArray]"]')
})

test('random ids are the same in a replay, and differ between cells and sessions', async (t) => {
  const held = heldTool()
  const script = runToEnd(`
    const value = [crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(2)).join()]
    await tools.record({ value })
    await tools.held().catch(() => {})
    text(value)`)
  const session = await openCode(t, { script, tools: { record: () => null, held } })
  const id = await session.submit('Go.')
  const drive = session.runtime.drive(id).catch(() => {})
  await held.started
  await session.crash()
  await drive

  const again = await session.reopen()
  const { value } = session.calls[0].input
  assert.equal(printed((await again.finish(id)).ok.message), JSON.stringify(value))

  const ids = [value[0]]
  for (const each of [again, again, await openCode(t)])
    ids.push(printed(await each.cell('text(crypto.randomUUID())')))
  assert.equal(new Set(ids).size, 4)
})

test("random bytes are ChaCha20's, keyed by the cell's entropy", async (t) => {
  const session = await openWithHands(t)
  let entropy
  await session.attach(
    makeHand('box').dial((frame) => {
      entropy ??= frame.entropy
    }),
  )
  const told = await session.cell('text([...crypto.getRandomValues(new Uint8Array(200))])')
  const stream = createCipheriv('chacha20', entropy, Buffer.alloc(16)).update(Buffer.alloc(200))
  assert.deepEqual(JSON.parse(printed(told)), [...stream])
})

test('a cell that release 0.1.0 left unfinished goes on under its globals', async (t) => {
  const path = join(temporaryFolder(t), 'old.db')
  const database = new DatabaseSync(path)
  database.exec(
    readFileSync(new URL('fixtures/unfinished-cell-0.1.0.sql', import.meta.url), 'utf8'),
  )
  database.close()

  const tools = { record: () => null, held: { run: () => null, replay: 'safe' } }
  const session = await openCode(t, { sql: new NodeSql(path), script: repeat, tools })
  assert.equal(printed((await session.finish('unfinished')).ok.message), '')
  assert.deepEqual(
    session.calls.map(({ name }) => name),
    ['held', 'record'],
  )
  assert.deepEqual(session.calls[1].input.value.slice(0, 6), [
    "ReferenceError: 'URL' is not defined",
    "ReferenceError: 'fetch' is not defined",
    'TypeError: not a function',
    '1589.59',
    '01/01/1970',
    ['Bob', 'Zoe', 'alice'],
  ])
  assert.equal(printed(await session.cell('text(typeof URL)')), 'function')
})

test("the program's hand has them too, and outlives a copy that is nested too deeply", async (t) => {
  const session = await openWithHands(t)
  await session.attach(await (await startExecutor(t, ['--name', 'box'])).dial())
  const deep = 'let deep = []; for (let i = 0; i < 1e5; i++) deep = [deep]; structuredClone(deep)'
  assert.match(await session.cell(deep), /stack overflow/)
  assert.match(await session.cell('try { require("fs") } catch {}'), /require is not available/)
  const told = await session.cell('text(new URL("https://münchen.de").host, 1e6.toLocaleString())')
  assert.equal(printed(told), 'xn--mnchen-3ya.de 1,000,000')
})

test('an agent that names no language gets the first', async (t) => {
  const session = await openWithHands(t)
  await session.attach(dialWithout('cell.start'))
  assert.equal(printed(await session.cell('text(typeof URL)')), 'undefined')
})

const dialOlder = () => dialWithout('catalog')

/** Begins a cell on one hand, and gives what the model is told once another has taken its place. */
async function moveCell(t, first, second) {
  const held = heldTool()
  const script = runToEnd('await tools.held({ kind: typeof URL }); text(typeof URL)')
  const session = await openWithHands(t, { script, tools: { held } })
  await session.attach(first())
  const report = session.run('Go.')
  await held.started
  await session.attach(second())
  held.answer(null)
  return { told: (await report).ok.message, prompt: JSON.stringify(session.mock.requests[0].body) }
}

test('a cell that began on an older hand keeps its language when the hand is upgraded', async (t) => {
  const { told, prompt } = await moveCell(t, dialOlder, makeHand('box').dial)
  assert.equal(printed(told), 'undefined')
  assert.match(prompt, /It has no locale, Intl, URL/)
})

test('a cell does not go on in an earlier language than it began under', async (t) => {
  const { told } = await moveCell(t, makeHand('box').dial, dialOlder)
  assert.match(told, /^Script outcome unknown.*a later release of cairn/s)
})
