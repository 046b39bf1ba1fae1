// What `make install` puts in place, used from outside the checkout.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, before, test } from 'node:test'
import { promisify } from 'node:util'
import { codeBlocks } from '../support/docs.mjs'
import { bash, calling, PROGRAM, ROOT, setUp } from './support.mjs'

const stage = mkdtempSync(join(tmpdir(), 'cairn-stage-'))
const prefix = join(stage, 'opt/cairn')
const env = { LD_LIBRARY_PATH: join(prefix, 'lib'), DYLD_LIBRARY_PATH: join(prefix, 'lib') }
const SHARED = '$(pkg-config --cflags --libs cairn)'

const run = async (command, ...args) =>
  (await promisify(execFile)(command, args, { cwd: ROOT })).stdout
// `-o` keeps make from rebuilding what other tests are running.
const make = (goal) =>
  run('make', '-o', 'build/cairn', '-o', 'libraries', goal, `DESTDIR=${stage}`, 'PREFIX=/opt/cairn')
const installed = () =>
  readdirSync(prefix, { recursive: true, withFileTypes: true }).filter(
    (entry) => !entry.isDirectory(),
  )

/** Compiles `source` in the world's folder, and gives the options that run it. */
async function compile({ ok }, source, flags = SHARED) {
  const found = {
    PKG_CONFIG_PATH: join(prefix, 'lib/pkgconfig'),
    PKG_CONFIG_SYSROOT_DIR: stage,
    C_INCLUDE_PATH: process.env.C_INCLUDE_PATH,
    LIBRARY_PATH: process.env.LIBRARY_PATH,
  }
  await ok(['-c', `cc -Wall -Werror "$0" ${flags} -o built`, source], { command: 'sh', env: found })
  return { command: './built', env }
}

before(() => make('install'))
after(() => rmSync(stage, { recursive: true, force: true }))

test('the installed program runs a turn', async (t) => {
  const { ok } = await setUp(t, calling(bash('true')))
  assert.equal(await ok(['run', '-y', 'Go.'], { command: join(prefix, 'bin/cairn') }), 'Done.\n')
  assert.match(readFileSync(join(prefix, 'share/man/man1/cairn.1'), 'utf8'), /^\.TH CAIRN/)
})

test('both libraries export what the headers declare, and nothing else', async () => {
  const headers = ['cairn.h', 'cairn_native.h']
    .map((name) => readFileSync(join(prefix, 'include', name)))
    .join()
  const names = [...headers.matchAll(/^CAIRN_API .*?(\w+)\(/gm)].map((match) => match[1])
  // The header now has it inline, and programs that were built against 0.1.0 call the symbol.
  const declared = [...names, 'cairn_agent_open'].sort()
  for (const [flag, name] of [
    process.platform === 'darwin' ? ['-g', 'libcairn.dylib'] : ['-D', 'libcairn.so'],
    ['-g', 'libcairn.a'],
  ]) {
    const listing = await run('nm', flag, '--defined-only', join(prefix, 'lib', name))
    assert.deepEqual(
      [...listing.matchAll(/^\w+ \w _?(\S+)$/gm)].map((match) => match[1]).sort(),
      declared,
    )
  }
})

test('the agent example links statically, and answers a request once', async (t) => {
  const world = await setUp(t, calling({ name: 'free_space', input: { path: '.' } }))
  const flags = `$(pkg-config --cflags --libs --static cairn | sed s,-lcairn,${prefix}/lib/libcairn.a,)`
  const { command } = await compile(world, join(ROOT, 'examples/c/agent.c'), flags)
  for (const _ of [1, 2]) assert.equal(await world.ok(['id', 'How full?'], { command }), 'Done.\n')
  assert.equal(world.mock.requests.length, 2)
  assert.match(world.mock.last.newResults[0].text, /^[\d.]+ GB$/)
})

test('the example with its own loop retries, and the program carries its session on', async (t) => {
  const world = await setUp(t, [
    { http: 'overloaded' },
    { text: ['Hel', 'lo.'], pace: 30 },
    'Again.',
  ])
  const built = await compile(
    world,
    join(ROOT, 'examples/c/own_loop.c'),
    `${SHARED} -lcurl -lsqlite3`,
  )
  assert.equal(
    await world.ok([world.server.config('claude').endpoint, 'Say "hi".'], built),
    'Hello.\n',
  )
  await world.ok(['run', '--db', 'own_loop.db', '--continue', 'More.'])
  assert.deepEqual(world.mock.last.texts, ['Say "hi".', 'Hello.', 'More.'])
})

test('the example of docs/c.md deploys once', async (t) => {
  const world = await setUp(t, calling({ name: 'deploy', input: { version: '2' } }))
  world.write('deploy.c', codeBlocks('docs/c.md').find(({ language }) => language === 'c').code)
  const built = await compile(world, 'deploy.c')
  assert.deepEqual(
    [await world.ok([], built), await world.ok([], built)],
    ['Deploying 2\nDone.\n', 'Done.\n'],
  )
})

test("an agent takes the model settings, and gives a server no other vendor's key", async (t) => {
  const world = await setUp(t, 'Hello.', { mock: { key: undefined } })
  const built = await compile(world, join(ROOT, 'tests/program/settings.c'))
  const provider_tools = [{ type: 'web_search_20250305', name: 'web_search' }]
  const config = { temperature: 0, tool_choice: 'none', extra_body: { top_k: 3 }, provider_tools }
  const json = JSON.stringify({ ...config, headers: { 'x-team': 'blue' } })
  const elsewhere = { ...built, env: { ...built.env, ANTHROPIC_BASE_URL: '', OPENAI_BASE_URL: '' } }
  await world.ok([world.server.url, 'claude-haiku-4-5', json], elsewhere)
  const { body, headers } = world.mock.last
  assert.deepEqual(
    [
      body.temperature,
      body.tool_choice,
      body.top_k,
      body.tools,
      headers['x-team'],
      headers['x-api-key'],
    ],
    [0, { type: 'none' }, 3, provider_tools, 'blue', world.env.ANTHROPIC_API_KEY],
  )
  await world.ok([world.server.url, 'qwen3', '{}'], elsewhere)
  const { provider, headers: sent } = world.mock.last
  assert.deepEqual(
    [provider, sent['x-api-key'], sent.authorization],
    ['chat', undefined, undefined],
  )
})

test('the commands at the top of docs/program.md run', async (t) => {
  const { ok, mock } = await setUp(t)
  const [_conversation, ...lines] = codeBlocks('docs/program.md')[0].code.split('\n')
  const output = await ok(['-ec', `cairn() { "$0" "$@"; }\n${lines.join('\n')}`, PROGRAM], {
    command: 'sh',
  })
  assert.match(output, /> Now into German\nHello\./)
  assert.equal(mock.last.prompts.length, 2)
})

test('an agent reports errors by kind, and waits for approval across a reopening', async (t) => {
  const script = [
    { calls: [{ name: 'count', input: { by: 2 } }, bash('echo shell')] },
    'Counted.',
    'Echoed.',
  ]
  const world = await setUp(t, script)
  const approve = codeBlocks('docs/c.md').find(({ language }) => language === 'json').code
  const output = await world.ok(
    [approve.replace(/call_\w{22}/, 'CALL_ID')],
    await compile(world, join(ROOT, 'tests/program/library.c'), `${SHARED} -fsanitize=address`),
  )
  assert.deepEqual(output.trimEnd().split('\n'), [
    'open configuration',
    'open configuration',
    'open configuration',
    'open configuration',
    'open busy',
    'ask approval',
    'command invalid',
    'command true',
    'input {"by":2} 2',
    'ask Counted.',
    'ask conflict',
    'ask Echoed.',
    'runs 1',
  ])
  assert.match(world.mock.last.results.map(({ text }) => text).join(), /^call_\w+,shell\n$/)
  assert.deepEqual([world.mock.last.prompt, world.has('never.db')], ['Counted.', false])
})

test('the demo runs to its end', async () => {
  assert.match(await run(process.execPath, 'examples/demo/demo.mjs'), /no tool ran twice/)
})

test('`make uninstall` removes every file', async () => {
  assert.ok(installed().length > 0)
  await make('uninstall')
  assert.deepEqual(installed(), [])
})
