import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { openSession } from '../support/session.mjs'
import { bystander, image, PNG } from './common.mjs'

const tables = (sql) => sql.transaction('log', 'test', [['SELECT name FROM sqlite_master']])[0]

test('a bad config names its fault and leaves the database untouched', async (t) => {
  const good = { scope: 's', endpoint: 'http://127.0.0.1:1/v1/messages' }
  const tool = { name: 'a', description: '' }
  for (const [change, message] of [
    [{ modle: 'x' }, /unknown field "modle"/],
    [{ scope: undefined }, /`scope` is required/],
    [{ scope: 'a\x1eb' }, /control character/],
    [{ endpoint: 'localhost' }, /http or https URL/],
    [{ endpoint: 'https://me:secret@127.0.0.1/' }, /^(?!.*secret).*credentials/],
    [{ provider: 'gemini' }, /"claude", "codex" or "chat"/],
    [{ provider: 'chat' }, /`model` is required/],
    [{ subscription: true }, /codex/],
    [{ thinking: 'lots' }, /`thinking` must be/],
    [{ limits: { step: 1 } }, /limits: unknown field "step"/],
    [{ limits: { steps: 0 } }, /`steps` must be a whole number from 1/],
    [{ limits: { tool_ms: 1.5 } }, /`tool_ms` must be a whole number/],
    [{ tools: [tool, tool] }, /tools\[1\].*used twice/],
    [{ tools: [{ name: 'a b' }] }, /only letters/],
    [{ tools: [{ ...tool, parameters: { type: 'string' } }] }, /type "object"/],
    [{ tools: [{ name: 'spawn_agent' }], subagents: true }, /spawn_agent/],
  ]) {
    const sql = new NodeSql(':memory:')
    const runtime = await bystander(t, sql)
    await assert.rejects(runtime.open({ ...good, ...change }, {}), {
      kind: 'configuration',
      permanent: true,
      message,
    })
    assert.deepEqual(tables(sql), [])
  }
})

test('a bad command names its fault and leaves the database untouched', async (t) => {
  const sql = new NodeSql(':memory:')
  const runtime = await bystander(t, sql)
  const submit = (fields) => runtime.submit('s', { request_id: 'r', prompt: 'Hi.', ...fields })
  let deep = {}
  for (let i = 0; i < 100; i++) deep = { deep }
  for (const [send, message] of [
    [() => submit({ promt: 'x' }), /unknown field "promt"/],
    [() => submit({ request_id: '' }), /`request_id` must be 1 to 256 bytes/],
    [() => submit({ prompt: ' \n\u3000' }), /`prompt` is empty/],
    [() => submit({ prompt: 5 }), /string or a list of parts/],
    [() => submit({ prompt: [{ type: 'audio' }] }), /has a part that is neither/],
    [() => submit({ prompt: [image(`data:image/png;base64,${PNG}`)] }), /not base64/],
    [() => submit({ prompt: [image('AAAA', 'image/bmp')] }), /PNG, JPEG, GIF or WebP/],
    [() => submit({ metadata: [] }), /`metadata` must be an object/],
    [() => submit({ metadata: deep }), /nests more than 64/],
    [() => runtime.page('s', -1, 5), /`after` must be/],
    [() => runtime.cancel('s', 'r', { status: 'completed' }), /may not set `status`/],
    [() => runtime.approve('s', 'c', {}), /`approved` is required/],
    [() => runtime.steer('i', 'More.'), /no session is open/],
  ]) {
    await assert.rejects(send(), { kind: 'invalid', message })
  }
  assert.deepEqual(tables(sql), [])
})

test('the queue is bounded', async (t) => {
  const runtime = await bystander(t, new NodeSql(':memory:'), { limits: { queued_turns: 2 } })
  const submit = (request_id) => runtime.submit('s', { request_id, prompt: 'Hi.' })
  await Promise.all([submit('a'), submit('b')])
  await assert.rejects(submit('c'), { kind: 'limit', message: /queued_turns/ })
  assert.equal((await submit('a')).submitted, 'existing')
})

test('a database of a newer format is refused untouched', async (t) => {
  const { sql, run, reopen } = await openSession(t, { script: 'Hello.' })
  await run('Hi.')
  const query = (text) => sql.transaction('log', 'test', [[text]])[0]
  query('INSERT INTO cairn_format VALUES (3)')
  const before = query('SELECT * FROM cairn_journal')
  await assert.rejects(reopen(), { kind: 'format', message: /has format 3.*upgrade cairn/ })
  assert.deepEqual(query('SELECT * FROM cairn_journal'), before)
})

test('a failed turn leaves no trace in the conversation', async (t) => {
  const session = await openSession(t, {
    script: ['One.', { http: 'auth' }, { http: 'quota' }, { stop: 'refusal' }, 'Two.'],
    config: { limits: { image_bytes: 10 } },
  })
  await session.run('First.')
  for (const kind of ['auth', 'quota', 'policy'])
    assert.equal((await session.run('Lost.')).kind, kind)
  assert.match((await session.run([image()])).error, /limits\.image_bytes/)
  await (await session.reopen()).run('Second.')
  assert.deepEqual(session.mock.last.prompts, ['First.', 'Second.'])
  assert.equal(session.ofType('input.withdrawn').length, 4)
})

test('an image with line breaks or the wrong type is sent as what it is', async (t) => {
  const session = await openSession(t, { script: 'A dot.' })
  await session.run([image(PNG.replace(/.{20}/g, '$&\r\n'), 'image/jpeg')])
  assert.deepEqual(session.mock.last.images, [{ mimeType: 'image/png', data: PNG }])
})
