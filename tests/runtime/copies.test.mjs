// Fork, export, import, and the list of scopes.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'
import { begin, bystander, call, image } from './common.mjs'

async function exportAll(runtime, scope) {
  let lines = ''
  for (let page = { has_more: true }; page.has_more; lines += page.lines) {
    page = await runtime.export(scope, page.next_cursor)
  }
  return lines
}

async function twoTurns(t, provider = 'claude') {
  const session = await openSession(t, {
    provider,
    script: ({ step, prompt }) =>
      step === 0 ? { thinking: 'Hm.', calls: [call('get')] } : `Answer to ${prompt} \t"語"\n`,
    tools: {
      get: () => ({
        content: [
          { type: 'text', text: 'a "," b\\' },
          { type: 'text', text: 'c' },
        ],
      }),
    },
  })
  await session.run([{ type: 'text', text: 'One.' }, image()], 'one')
  await session.run('Two.', 'two')
  return session
}

for (const provider of PROVIDERS) {
  test(`${provider}: an imported session has the same events and sends the same request`, async (t) => {
    const source = await twoTurns(t, provider)
    const lines = await exportAll(
      await bystander(t, source.sql, { limits: { page_bytes: 500 } }),
      'test',
    )
    for (const line of lines.trimEnd().split('\n')) JSON.parse(line)

    const sql = new NodeSql(':memory:')
    const importer = await bystander(t, sql)
    const { session_id } = await importer.import('test', lines)
    assert.equal(session_id, source.ofType('result')[0].ok.session_id)
    assert.equal(await exportAll(importer, 'test'), lines)
    assert.deepEqual(await importer.turn('test', 'one'), await source.runtime.turn('test', 'one'))

    const copy = await source.reopen({ sql })
    assert.deepEqual(await copy.log(), source.events)
    await copy.run('Three.')
    const sent = source.mock.requests.at(-2).body
    await source.run('Three.')
    assert.deepEqual(source.mock.requests.at(-2).body, sent)
  })
}

test('a session that waits for an approval can move to another database', async (t) => {
  const source = await openSession(t, {
    script: [{ calls: [call('send')] }, 'Sent.'],
    tools: { send: { run: () => 'ok', approval: true } },
  })
  await (await begin(source)).drive
  const sql = new NodeSql(':memory:')
  await (await bystander(t, sql)).import('test', await exportAll(source.runtime, 'test'))
  const copy = await source.reopen({ sql })
  const [{ approvals }] = await copy.runtime.pending('test')
  await copy.runtime.approve('test', approvals[0].call_id, { approved: true })
  assert.equal((await copy.finish()).ok.message, 'Sent.')
})

test('an import takes a BOM, CRLF and blank lines, and refuses a bad file whole', async (t) => {
  const { runtime } = await twoTurns(t)
  const lines = await exportAll(runtime, 'test')
  await runtime.import('windows', `\ufeff${lines.replaceAll('\n', '\r\n\r\n').trimEnd()}`)
  assert.equal(await exportAll(runtime, 'windows'), lines)

  for (const [bad, message] of [
    ['', /nothing to import/],
    ['{"role":"user"}', /line 1: this is not a session/],
    [lines.replace('"format":2', '"format":3'), /upgrade cairn/],
    [lines.slice(0, lines.lastIndexOf('{')), /cut short/],
    [lines.slice(0, -100), /line \d+: it is not JSON/],
    [lines + lines, /follows the end/],
    [lines.replace('"running"', '"flying"'), /line 4: .*`kind`/],
    [lines.replace('"session":"s1"', '"session":"s\\t1"'), /`session`/],
  ]) {
    await assert.rejects(runtime.import('bad', bad), { kind: 'invalid', message })
  }
  await assert.rejects(runtime.import('test', lines), { message: /already a session "test"/ })
  await assert.rejects(runtime.export('absent'), { message: /no session "absent"/ })
  assert.deepEqual(
    (await runtime.scopes()).map(({ scope }) => scope),
    ['windows', 'test'],
  )
})

test('a fork has the history through its turn, and goes its own way', async (t) => {
  const source = await twoTurns(t)
  await source.submit('Queued.', 'three')
  const early = await source.runtime.fork('test', 'early', 'one')
  await source.runtime.fork('test', 'late')
  assert.notEqual(early.session_id, source.ofType('result')[0].ok.session_id)

  for (const [scope, prompts] of [
    ['early', ['One.']],
    ['late', ['One.', 'Two.']],
  ]) {
    const fork = await source.reopen({ scope })
    assert.deepEqual(await fork.runtime.pending(scope), [])
    await fork.run('Other.')
    assert.deepEqual(source.mock.last.prompts, [...prompts, 'Other.'])
  }
  await source.finish('three')
  assert.deepEqual(source.mock.last.prompts, ['One.', 'Two.', 'Queued.'])
  assert.deepEqual(source.mock.rejections, [])
  await assert.rejects(source.runtime.fork('test', 'x', 'four'), {
    message: /no finished turn "four"/,
  })
  await assert.rejects(source.runtime.fork('test', 'late'), { message: /already a session/ })
})

test('a fork leaves out turns that were queued behind its own', async (t) => {
  const source = await openSession(t, { script: 'Reply.' })
  for (const id of ['a', 'b']) await source.submit(id, id)
  for (const id of ['a', 'b']) await source.finish(id)
  await source.runtime.fork('test', 'fork', 'a')
  assert.equal(await source.runtime.turn('fork', 'b'), null)
})

test('scopes are listed with their title, and a removed one leaves no row behind', async (t) => {
  const held = gate()
  const session = await openSession(t, {
    script: ['One.', { text: 'Late.', hold: { gate: held } }],
  })
  const { ok } = await session.run('A "title" 語')
  const other = await bystander(t, session.sql)
  await other.submit('waiting', { request_id: 'r', prompt: 'Later.' })
  assert.deepEqual(
    (await other.scopes()).map(({ used_at: _, ...summary }) => summary),
    [
      { scope: 'waiting', session_id: null, title: 'Later.', unfinished: true },
      { scope: 'test', session_id: ok.session_id, title: 'A "title" 語', unfinished: false },
    ],
  )
  assert.equal((await other.scopes({ unfinished: true })).length, 1)

  const { drive } = await begin(session)
  await held.reached
  assert.deepEqual([await other.remove('test'), await other.remove('test')], [true, false])
  await other.remove('waiting')
  held.release()
  assert.equal((await drive).kind, 'fenced')
  assert.deepEqual(session.sql.transaction('log', 'test', [['SELECT * FROM cairn_journal']]), [[]])
})

test('an imported approval does not let a replay-safe call run again', async (t) => {
  const started = gate()
  let runs = 0
  function run() {
    runs++
    started.arrive()
    return started.released.then(() => 'ok')
  }
  const source = await openSession(t, {
    script: [{ calls: [call('send')] }, 'Sent.', 'Unsure.'],
    tools: { send: { run, approval: true, replay: 'safe' } },
  })
  await (await begin(source)).drive
  const [{ approvals }] = await source.runtime.pending('test')
  await source.runtime.approve('test', approvals[0].call_id, { approved: true })
  const finishing = source.finish()
  await started.reached
  const sql = new NodeSql(':memory:')
  await (await bystander(t, sql)).import('test', await exportAll(source.runtime, 'test'))
  started.release()
  await finishing

  const copy = await source.reopen({ sql })
  await copy.finish()
  assert.deepEqual([runs, copy.ofType('tool.result').at(-1).status], [1, 'unknown'])
})

// Another process removes the session before each read of the command in turn.
for (const [name, command, check] of [
  ['export', (runtime) => exportAll(runtime, 'test'), assert.equal],
  [
    'turn',
    (runtime) => runtime.turn('test', 'one'),
    (got, whole) => assert.deepEqual(got ?? whole, whole),
  ],
  [
    'page',
    async (runtime) => (await runtime.page('test', 0, 1000)).events,
    (got, whole) => assert.deepEqual(got, whole.slice(0, got.length)),
  ],
  [
    'fork',
    async (runtime) => {
      await runtime.fork('test', 'copy')
      return (await runtime.page('copy', 0, 1000)).events.map(({ event }) => event.type)
    },
    assert.deepEqual,
  ],
]) {
  test(`${name} that races remove is right or says that the session is gone`, async (t) => {
    const source = await twoTurns(t)
    for (let turn = 0; turn < 20; turn++) await source.run('More.')
    const lines = await exportAll(source.runtime, 'test')

    async function race(removeAt) {
      const sql = new NodeSql(':memory:')
      const other = await bystander(t, sql)
      await other.import('test', lines)
      let transactions = 0
      const racing = await bystander(t, {
        async transaction(...request) {
          if (transactions++ === removeAt) await other.remove('test')
          return sql.transaction(...request)
        },
      })
      const [outcome] = await Promise.allSettled([command(racing)])
      return { ...outcome, transactions }
    }

    const whole = await race(-1)
    assert.ok(whole.transactions > 2)
    for (let removeAt = 0; removeAt < whole.transactions; removeAt++) {
      const { reason, value } = await race(removeAt)
      if (reason) assert.match(reason.message, /has been removed|no session "test"/)
      else check(value, whole.value)
    }
  })
}

test('an export does not go on into a later session of the same name', async (t) => {
  const source = await twoTurns(t)
  const runtime = await bystander(t, source.sql, { limits: { page_bytes: 500 } })
  const lines = await exportAll(runtime, 'test')
  const { next_cursor } = await runtime.export('test')
  await runtime.remove('test')
  await runtime.import('test', lines)
  await assert.rejects(runtime.export('test', next_cursor), { message: /has been removed/ })
  await assert.rejects(runtime.export('test', '7'), { message: /`after` is not the cursor/ })
})
