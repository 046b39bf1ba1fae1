import assert from 'node:assert/strict'
import { once } from 'node:events'
import { existsSync, readdirSync } from 'node:fs'
import { createServer } from 'node:http'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { KEY, PROGRAM, QUICK_RETRIES, setUp } from './support.mjs'

test('a mistake gives one error, and makes no file and no request', async (t) => {
  const { refused, db, mock, write } = await setUp(t)
  const noKeys = { ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: '', OPENAI_BASE_URL: undefined }
  write('text.png', 'not an image')
  for (const [args, status, pattern, more] of [
    [['run', 'Hi.'], 1, /no API key: set ANTHROPIC_API_KEY/, { env: noKeys }],
    [
      ['run', 'Hi.'],
      1,
      /ANTHROPIC_BASE_URL must be a URL/,
      { env: { ANTHROPIC_BASE_URL: 'nothing' } },
    ],
    [['run', '--config', '{"modle":"x"}', 'Hi.'], 2, /modle/],
    [['run', '--config', '{"endpoint":"x"}', 'Hi.'], 2, /"endpoint" cannot be set/],
    [['run', '--config', '{', 'Hi.'], 2, /not a JSON object/],
    [['run', '--thinking', 'hard', 'Hi.'], 2, /thinking/],
    [['run', '--provider', 'other', 'Hi.'], 2, /unknown provider "other"/],
    [['run', '--provider', 'chat', 'Hi.'], 2, /needs --model/],
    [['run', '--modle', 'x'], 2, /unknown option --modle/],
    [['run', '- Fix this.'], 2, /put -- before a prompt/],
    [['run', '-s', 'name\r', 'Hi.'], 2, /--session holds a control character/],
    [['run', '--model'], 2, /--model needs a value/],
    [['run', ' '], 2, /give a prompt/],
    [['rnu', 'Hi.'], 2, /unknown command "rnu"/],
    [['sessions', '--yes'], 2, /does not take --yes/],
    [['resume', 'extra'], 2, /unexpected argument "extra"/],
    [['run', '-'], 1, /standard input is not UTF-8/, { input: Buffer.from('Hi.', 'utf16le') }],
    [['run', '--image', 'text.png', 'Hi.'], 1, /text.png is not a PNG/],
    [['run', '-C', 'absent', 'Hi.'], 1, /cannot work in absent/],
    [['run', '--continue', 'Hi.'], 1, /no session here/],
    [['log', 'absent'], 1, /no session "absent"/],
  ]) {
    await refused(args, status, pattern, more)
  }
  assert.deepEqual([existsSync(db), mock.requests], [false, []])
})

test('a file that is not a cairn database is left as it was', async (t) => {
  const { refused, write, read, path, folder } = await setUp(t)
  write('byte', 'x')
  write('notes', 'Some notes.\n'.repeat(500))
  const other = new DatabaseSync(path('other.db'))
  other.exec('CREATE TABLE customers (name)')
  other.close()
  for (const name of ['byte', 'notes', 'other.db']) {
    const before = read(name, null)
    await refused(['run', '--db', name, 'Hi.'], 1, /: it is not a cairn database$/)
    await refused(['sessions', '--db', name], 1, /: it is not a cairn database$/)
    assert.deepEqual(read(name, null), before)
  }
  assert.deepEqual(readdirSync(folder).sort(), ['byte', 'notes', 'other.db'])
})

test('a database of a newer format is refused', async (t) => {
  const { ok, refused, db } = await setUp(t)
  await ok(['run', 'Hi.'])
  const database = new DatabaseSync(db)
  database.exec('UPDATE cairn_format SET version = 999')
  database.close()
  await refused(['run', 'Hi.'], 1, /format 999.*upgrade cairn/)
})

test('a 401 names the variable, hides the key and leaves the conversation as it was', async (t) => {
  const script = ['One.', { http: { kind: 'auth', message: `${KEY} is revoked` } }, 'Two.']
  const { ok, refused, mock } = await setUp(t, script)
  await ok(['run', 'First.'])
  await refused(['run', '-c', 'Lost.'], 1, /\[redacted\] is revoked.*check ANTHROPIC_API_KEY/)
  await ok(['run', '-c', 'Second.'])
  assert.deepEqual(mock.last.prompts, ['First.', 'Second.'])
  assert.ok(!(await ok(['export'])).includes(KEY))
})

test('a refusal that breaks off in the key leaves no part of it', async (t) => {
  const { refused } = await setUp(t)
  const server = createServer((request, response) => {
    request.resume().on('end', () => {
      response.socket.end(`HTTP/1.1 401 No\r\nContent-Length: 99\r\n\r\nNot ${KEY.slice(0, -1)}`)
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close())
  const env = { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` }
  await refused(['run', 'Hi.'], 1, /Not \(check ANTHROPIC_API_KEY/, { env })
})

test('an unreachable endpoint is named, and the conversation stays as it was', async (t) => {
  const { ok, refused, mock } = await setUp(t)
  const gone = await setUp(t)
  await gone.server.close()
  const env = { ANTHROPIC_BASE_URL: gone.server.url }
  await refused(['run', ...QUICK_RETRIES, 'Lost.'], 1, new RegExp(`connect.*${gone.server.url}`), {
    env,
  })
  await ok(['run', '-c', 'Second.'])
  assert.deepEqual(mock.last.prompts, ['Second.'])
})

test('a closed standard stream does not crash the program', async (t) => {
  const { ok, refused } = await setUp(t)
  const closing = (streams) => ['-c', `exec "$0" run Hi. ${streams}`, PROGRAM]
  assert.equal(await ok(closing('<&- 2>&-'), { command: 'sh' }), 'Hello.\n')
  await refused(closing('>&-'), 1, /cannot write the output: Bad file/, { command: 'sh' })
})
