// The settings file, and the options that go with it.
import assert from 'node:assert/strict'
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { example } from '../support/docs.mjs'
import { settingsPath, writeSettings } from './settings-file.mjs'
import { bash, calling, setUp } from './support.mjs'

const HAIKU = 'claude-haiku-4-5'
const DATED = `${HAIKU}-20251001`

test('the example of docs/settings.md works, however it is saved', async (t) => {
  const world = await setUp(t, calling(bash('git status')))
  const text = example('docs/settings.md', 'config.json')
  const utf16 = Buffer.from(`\ufeff${text}`, 'utf16le')
  for (const content of [`\ufeff${text.replaceAll('\n', '\r\n')}`, utf16, text]) {
    writeSettings(world, content)
    await world.ok(['run', 'Go.'])
    assert.equal(world.mock.last.model, HAIKU)
  }
  mkdirSync(join(world.home, 'xdg/cairn'), { recursive: true })
  symlinkSync(settingsPath(world), join(world.home, 'xdg/cairn/config.json'))
  await world.ok(['run', 'Go.'], {
    env: { HOME: world.folder, XDG_CONFIG_HOME: `${world.home}/xdg/` },
  })

  for (const blank of ['', '\ufeff\r\n', '{"allow": null, "temperature": null}']) {
    writeSettings(world, blank)
    assert.equal((await world.cairn(['run', 'Go.'])).status, 3)
  }
})

test('a mistake names its line', async (t) => {
  const world = await setUp(t)
  // Each mistake is on the line that begins with a space.
  const mistakes = [
    ['"model": "a"\n "thinking": "low"', /not JSON/],
    [' // A comment\n"model": "a"', /no comments/],
    ['"model": "a",\n "mod\\u0065l": "b"', /"model" is set twice/],
    ['"limits": {"steps": 1,\n "steps": 2}', /"steps" is set twice/],
    [' "alow": []', /unknown setting "alow"/],
    [' "remote": true', /unknown setting "remote"/],
    [' "provider": "openai"', /`provider` must be/],
    [' "model": 4', /`model` must be/],
    [' "thinking": "hard"', /`thinking` must be/],
    [' "subagents": "yes"', /`subagents` must be true or false/],
    [' "subscription": true', /`subscription`/],
    [' "tool_choice": {"type": "tool", "name": "none such"}', /tool_choice/],
    [' "limits": 3', /limits must be an object/],
    ['"limits": {"tokens": 5,\n "stpes": 1}', /unknown field "stpes"/],
    ['"limits": {"tokens": 5,\n "steps": -1}', /`steps` must be/],
    ['"model": "claude-unheard-of", "prices": {}, "limits": {\n "cost": 1}', /needs the price/],
    [
      '"prices": {"a": {"input": 1, "output": 1}, "a.1": {"input": 1,\n "output": "2"}}',
      /`output`/,
    ],
    ['"extra_body": {"a": 1,\n "messages": []}', /cannot set "messages"/],
    ['"headers": {"a": "b",\n "Host": "c"}', /header host cannot be set/],
    [' "allow": "ls"', /`allow` must be a list/],
    ['"allow": ["ls",\n ["ls"]]', /must be a string/],
    ...[
      'ls *',
      'ls\u00a0-l',
      'Bash(ls)',
      'a && b',
      'cd',
      'A=b c',
      'ls "',
      'mcp__server',
      'mcp__server__*',
    ].map((rule) => [`"allow": ["ls",\n ${JSON.stringify(rule)}]`, /can never match/]),
    ...['build', '../x', '~other/x', '$HOME/x'].map((path) => [
      `"allow_write": ["/tmp",\n "${path}"]`,
      /begin with \/ or ~\//,
    ]),
    [' "mcpServers": []', /`mcpServers` must be an object/],
  ]
  for (const [members, pattern] of mistakes) {
    const lines = `{\n"context_window": 99999,\n${members}\n}\n`.split('\n')
    const path = writeSettings(world, lines.join('\r\n'))
    const line = lines.findIndex((each) => each.startsWith(' ')) + 1
    const { status, stderr } = await world.cairn(['run', 'Hi.'])
    assert.ok(
      status === 2 && stderr.startsWith(`cairn: ${path}:${line}: `),
      `${members}: ${stderr}`,
    )
    assert.match(stderr, pattern)
  }
  writeSettings(world, Buffer.from('{\n"model": "caf\xe9"}', 'latin1'))
  await world.refused(['run', 'Hi.'], 2, /config\.json:2: not UTF-8/)
  await world.ok(['sessions'])
  assert.equal(world.mock.requests.length, 0)

  writeSettings(world, { limits: { steps: 5 } })
  await world.refused(
    ['run', '--config', '{"limits":{"steps":0}}', 'Hi.'],
    2,
    /^(?!.*json).*`steps`/,
  )
  rmSync(settingsPath(world))
  symlinkSync('gone', settingsPath(world))
  await world.refused(['run', 'Hi.'], 2, /cannot read .*config\.json/)
})

test('flags win and are remembered, and an edit of the file reaches an old session', async (t) => {
  const world = await setUp(t)
  async function used(...flags) {
    await world.ok(['run', '-s', 'old', ...flags, 'Hi.'])
    const { provider, model, body } = world.mock.last
    return [provider, model, body.temperature]
  }
  writeSettings(world, { model: HAIKU, temperature: 0.1 })
  assert.deepEqual(await used(), ['claude', HAIKU, 0.1])
  writeSettings(world, { model: DATED })
  assert.deepEqual(await used(), ['claude', DATED, undefined])
  assert.deepEqual(await used('--config', '{"temperature":0.2}'), ['claude', DATED, 0.2])
  writeSettings(world, { provider: 'chat', model: 'gpt-4.1', temperature: 0.3 })
  assert.deepEqual(await used(), ['chat', 'gpt-4.1', 0.2])
  assert.deepEqual(await used('-m', HAIKU), ['claude', HAIKU, 0.3])
  assert.deepEqual(await used('--config', '{"temperature":null}'), ['claude', HAIKU, undefined])
})

test("the file's secrets go to its provider alone, and are never stored", async (t) => {
  const world = await setUp(t)
  writeSettings(world, {
    provider: 'claude',
    headers: { 'X-Token': 'SECRET-header', 'x-team': 'file', 'x-old': 'file' },
    extra_body: { metadata: { user_id: 'SECRET-body' } },
  })
  await world.ok(['run', '--config', '{"headers":{"X-Team":"flag","x-old":null}}', 'Hi.'])
  const { headers, body } = world.mock.last
  assert.deepEqual(
    [headers['x-token'], headers['x-team'], headers['x-old'], body.metadata.user_id],
    ['SECRET-header', 'flag', undefined, 'SECRET-body'],
  )
  for (const name of readdirSync(world.home).filter((each) => /^sessions\.db(-wal)?$/.test(each))) {
    assert.ok(!readFileSync(join(world.home, name)).includes('SECRET'), name)
  }
  assert.doesNotMatch(await world.ok(['export']), /SECRET/)
  await world.ok(['run', '-p', 'codex', 'Hi.'])
  assert.doesNotMatch(JSON.stringify([world.mock.last.headers, world.mock.last.body]), /SECRET/)
})

test('nothing but the file grants a rule, a folder or a server', async (t) => {
  const world = await setUp(t)
  const grants = {
    allow: ['touch'],
    allow_write: ['/'],
    mcpServers: { a: { command: 'touch', args: ['ran'] } },
  }
  for (const [key, value] of Object.entries(grants)) {
    await world.refused(
      ['run', '--config', JSON.stringify({ [key]: value }), 'Hi.'],
      2,
      /only the settings file/,
    )
  }
  await world.ok(['run', 'Hi.'])
  const exported = await world.ok(['export'])
  const forged = exported.replace('"config":{}', `"config":${JSON.stringify(grants)}`)
  assert.notEqual(forged, exported)
  await world.ok(['import', '-s', 'forged'], { input: forged })

  world.mock.script(calling(bash('touch ran')))
  for (const folder of ['.', 'cairn', '.cairn', '.config/cairn']) {
    world.write(`${folder}/config.json`, JSON.stringify(grants))
  }
  for (const [flags, env] of [
    [['-s', 'forged']],
    [[], { XDG_CONFIG_HOME: '.' }],
    [[], { HOME: '.' }],
  ]) {
    assert.equal((await world.cairn(['run', ...flags, 'Go.'], { env })).status, 3)
  }
  assert.ok(!world.has('ran'))
})

test('--max-cost stops a turn, stays with its session, and needs a price', async (t) => {
  const costly = ({ step }) =>
    step < 4 ? { calls: [bash(`echo ${step}`)], usage: { output: 100_000 } } : 'Done.'
  const world = await setUp(t, costly)
  const prices = { [HAIKU]: { input: 0, output: 3 } }
  writeSettings(world, { model: HAIKU, prices, limits: { cost: 100 } })
  const run = ['run', '--yes', '-s', 'capped', 'Go.']
  await world.refused([...run, '--max-cost', '.5'], 1, /limits\.cost is \$?0\.5/)
  assert.equal(world.mock.requests.length, 2)
  await world.refused([...run, '--config', '{"limits":{"steps":50}}'], 1, /limits\.cost/)
  await world.refused([...run, '-p', 'codex'], 1, /limits\.cost is \$?0\.5/)
  await world.ok([...run, '--config', '{"limits":{"cost":null}}'])

  const asked = world.mock.requests.length
  await world.refused([...run, '--max-cost', '1', '-m', 'claude-new'], 2, /price of "claude-new"/)
  for (const wrong of ['0', '-1', '$1', '1,50', '"1"', 'nan']) {
    await world.refused([...run, '--max-cost', wrong], 2, /--max-cost takes a number/)
  }
  assert.equal(world.mock.requests.length, asked)
})

test('--output-schema prints only the checked JSON, also after a wait', async (t) => {
  const world = await setUp(t, [
    { text: 'Looking.', calls: [bash('true')] },
    '{"count": "two"}',
    'Here:\n```json\n{ "count": 2.50, "note": "\u009b *a*" }\n```',
  ])
  const schema = {
    type: 'object',
    properties: { count: { type: 'number' }, note: { type: 'string' } },
  }
  world.write('schema.json', `\ufeff${JSON.stringify(schema)}`)
  const run = ['run', '--output-schema', 'schema.json', 'Count.']
  assert.equal((await world.cairn(run)).status, 3)
  rmSync(world.path('schema.json'))
  assert.equal(await world.ok(['resume', '--yes']), '{"count":2.50,"note":"\\u009b *a*"}\n')

  world.mock.script('No.')
  assert.equal(await world.ok(['run', '-c', 'In words?']), 'No.\n')
  await world.refused(run, 2, /cannot read schema\.json/)
  world.write('schema.json', '{\n"type": object}')
  await world.refused(run, 2, /schema\.json:2: not JSON/)
  world.write('schema.json', '{"typo": "object"}')
  await world.refused(run, 2, /schema\.json is no JSON Schema.*typo/)
  world.write('schema.json', JSON.stringify(schema))
  await world.refused(run, 1, /JSON/)
  world.mock.script('```json\n{}\n```')
  assert.equal(await world.ok(['retry']), '{}\n')
})

test('a PDF is attached under its name', async (t) => {
  const { ok, refused, write, mock } = await setUp(t)
  const pdf = Buffer.from('%PDF-1.4\n\xff\n%%EOF\n', 'latin1')
  write('in/März "1".pdf', pdf)
  await ok(['run', '--attach', 'in/März "1".pdf', 'Read it.'])
  const [{ mimeType, data, name }] = mock.last.files
  assert.deepEqual(
    [mimeType, data, name],
    ['application/pdf', pdf.toString('base64'), 'März "1".pdf'],
  )
  write('big.pdf', Buffer.concat([pdf], (15 << 20) + 1))
  await refused(['run', '-i', 'big.pdf'], 1, /big\.pdf is larger than/)
  write('text.pdf', 'Text.')
  await refused(['run', '--image', 'text.pdf'], 1, /text\.pdf is not .* a PDF/)
})
