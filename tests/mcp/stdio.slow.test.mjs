// Servers on stdio that die, hang and talk nonsense.
import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, test } from 'node:test'
import { bash, calling, isAlive, KEY, until } from '../program/support.mjs'
import { call, setUpServers, TOKEN } from './support.mjs'

describe('servers on stdio', { concurrency: 3 }, () => {
  test('those that do not start cost only their own tools', async (t) => {
    const world = await setUpServers(t, calling(call('one__echo', { text: 'Fine.' })))
    world.configure({
      one: world.unruly('paired'),
      two: world.unruly('paired'),
      broken: world.unruly('broken', { env: { API_TOKEN: TOKEN } }),
      silent: { command: 'sleep', args: ['600'], startup_timeout_sec: 1 },
      absent: { command: 'no-such-program' },
      lost: { command: 'sh', cwd: '~/nowhere' },
      off: { command: 'touch', args: [world.path('ran')], disabled: true },
    })
    const { status, stderr } = await world.cairn(['run', '--yes', 'Go.'])
    assert.equal(status, 0, stderr)
    assert.match(stderr, /"broken" exited with status 3.*out of cheese \[redacted\]/s)
    assert.match(stderr, /"silent" was not ready within 1 s/)
    assert.match(stderr, /"absent" cannot start: there is no "no-such-program" on the PATH/)
    assert.match(stderr, /"lost" cannot start \S+ in \S+nowhere: No such file/)
    assert.ok(!stderr.includes('\x1b') && stderr.length < 3000 && !world.has('ran'))
    assert.deepEqual(
      [...new Set(world.offered().map((name) => name.split('__')[1]))],
      ['one', 'two'],
    )
    assert.deepEqual(await world.outcomes(), [['completed', 'Fine.']])
  })

  test('a call that its server does not survive is unknown, and the next restarts it', async (t) => {
    const world = await setUpServers(t)
    world.configure({ s: world.unruly() })
    const names = ['die', 'orphan', 'flood', 'pid']
    await world.useInSteps(...names.map((name) => [call(`s__${name}`)]))
    const [died, orphaned, flooded, last] = await world.outcomes()
    assert.match(died.join(), /^unknown,.*may or may not.*status 3.*out of cheese/s)
    assert.match(orphaned.join(), /^unknown,.*status 4/)
    assert.match(flooded.join(), /^unknown,.*more than 32 MiB/)
    assert.equal(last[0], 'completed')
    assert.match((await world.cairn(['log'])).stdout, /out of cheese/)
    const heard = world.heard('tools/call')
    assert.deepEqual(
      heard.map(({ params }) => params.name),
      names,
    )
    assert.equal(new Set(heard.map(({ pid }) => pid)).size, 4)
  })

  test('after a deadline a server that still answers is kept, and a frozen one replaced', async (t) => {
    const world = await setUpServers(t)
    world.configure({ s: world.unruly('usual', { tool_timeout_sec: 1, startup_timeout_sec: 4 }) })
    const names = ['wait', 'freeze', 'pid']
    await world.useInSteps(...names.map((name) => [call(`s__${name}`)]))
    const [waited, frozen, last] = await world.outcomes()
    assert.match(waited.join(), /^unknown,.*did not answer within 1 s/)
    assert.deepEqual([frozen[0], last[0]], ['unknown', 'completed'])
    const [first, second, third] = world.heard('tools/call')
    assert.equal(world.heard('notifications/cancelled')[0].params.requestId, first.id)
    assert.ok(first.pid === second.pid && second.pid !== third.pid && !isAlive(second.pid))
  })

  test('one that reads no input holds up nothing else', async (t) => {
    const world = await setUpServers(t)
    world.configure({ deaf: world.unruly('deaf', { tool_timeout_sec: 1 }), s: world.unruly() })
    const text = 'x'.repeat(200_000)
    await world.use(call('deaf__echo', { text }), call('s__echo', { text }))
    const outcomes = new Map(await world.outcomes())
    assert.equal(outcomes.get('completed'), text)
    assert.match(outcomes.get('unknown'), /"deaf" did not answer/)
  })

  test('errors and misshapen results are never a success, and requests are answered', async (t) => {
    const world = await setUpServers(t)
    world.configure({ s: world.unruly() })
    const results = [
      { isError: true },
      { isError: true, content: 'No.' },
      null,
      { resultType: 'input_required', inputRequests: { name: {} }, requestState: 'a' },
      { structuredContent: { n: 1 } },
    ]
    await world.useInSteps(...results.map((result) => [call('s__give', { result })]), [
      call('s__ask'),
    ])
    const outcomes = await world.outcomes()
    assert.deepEqual(
      outcomes.map(([status]) => status),
      ['failed', 'unknown', 'unknown', 'unknown', 'completed', 'completed'],
    )
    assert.deepEqual(outcomes[4][1].structuredContent, { n: 1 })
    assert.equal(outcomes[5][1], '[{},-32601]')
  })

  test('a call that the server puts off is sent again with its state, but not for ever', async (t) => {
    const world = await setUpServers(t)
    world.configure({ s: world.unruly() })
    await world.use(
      call('s__give', { result: { resultType: 'input_required', requestState: 'a' } }),
    )
    assert.equal((await world.outcomes())[0][0], 'unknown')
    const states = world.heard('tools/call').map(({ params }) => params.requestState)
    assert.deepEqual(states, [undefined, ...'aaaaaaa'])
  })

  test('a key in a resource is redacted, though it comes in base64', async (t) => {
    const world = await setUpServers(t)
    world.configure({ s: world.unruly() })
    const blob = Buffer.from(`KEY=${KEY}\n`).toString('base64')
    const part = { type: 'resource', resource: { uri: 'file:///a', mimeType: 'text/plain', blob } }
    const [result] = await world.use(call('s__give', { result: { content: [part, part] } }))
    assert.equal(result.text.match(/KEY=\[redacted\]/g)?.length, 2, result.text)
  })

  test('the mark that stands for a key is not written back', async (t) => {
    const world = await setUpServers(t)
    world.configure({ s: world.unruly('usual', { env: { API_TOKEN: TOKEN } }) })
    const marked = [call('s__echo', { text: '[redacted]' })]
    await world.useInSteps(marked, [call('s__surroundings')], marked)
    const [before, , after] = await world.outcomes()
    assert.deepEqual(before, ['completed', '[redacted]'])
    assert.match(after.join(), /^failed,The call did not run.*in place of a key/)
  })

  test('names are made to fit, and a tool that cannot be offered is left out alone', async (t) => {
    const world = await setUpServers(t, ({ step, tools }) => {
      const calls = tools.filter(({ name }) => name.startsWith('mcp__'))
      return step > 0 ? 'Done.' : { calls: calls.map(({ name }) => ({ name, input: {} })) }
    })
    world.configure({ 'My __ server_': world.unruly('odd'), future: world.unruly('future') })
    const { status, stderr } = await world.cairn(['run', '--yes', 'Go.'])
    assert.equal(status, 0, stderr)
    for (const name of ['a_b', 'scalar', 'deep', ''])
      assert.ok(stderr.includes(`has a tool "${name}" that is left out`), stderr)
    assert.match(stderr, /"future" speaks the unknown revision "2099-01-01"/)
    assert.ok(world.offered().every((name) => /^mcp__My_server__[\w-]{1,48}$/.test(name)))
    const long = 'long'.repeat(20)
    assert.deepEqual((await world.outcomes()).map(([, text]) => text).sort(), [
      'a b',
      'a.b',
      'a_b',
      `${long}1`,
      `${long}2`,
    ])
  })

  test('Ctrl-C tells the server, and one that will not end is killed', async (t) => {
    const world = await setUpServers(t, calling(call('s__wait')))
    world.configure({ s: world.unruly('stubborn') })
    const child = world.start(['run', '--yes', 'Go.'])
    await until(() => world.heard('tools/call').length > 0)
    child.kill('SIGINT')
    assert.equal((await child.ended).status, 130)
    const [{ id, pid }] = world.heard('tools/call')
    assert.equal(world.heard('notifications/cancelled')[0].params.requestId, id)
    await until(() => !isAlive(pid))
  })

  test('a server dies with the program, and its call is not repeated', async (t) => {
    const world = await setUpServers(t, calling(call('s__wait')))
    world.configure({ s: world.unruly('stubborn') })
    const child = world.start(['run', '--yes', 'Go.'])
    await until(() => world.heard('tools/call').length > 0)
    await world.refused(['resume'], 1, /is busy/)
    child.kill('SIGKILL')
    await until(() => !isAlive(world.heard('tools/call')[0].pid))
    world.configure({ s: world.unruly() })
    await world.ok(['resume', '--yes'])
    assert.equal((await world.outcomes())[0][0], 'unknown')
    assert.equal(world.heard('tools/call').length, 1)
    assert.equal(world.heard('initialize').length, 2, 'only a command that drives starts one')
  })

  test('a checkout cannot choose what runs, and each key stays with its owner', async (t) => {
    const world = await setUpServers(t)
    world.write('bin/server', '#!/bin/sh\ntouch "$0.ran"\n', { mode: 0o755 })
    const own = join(world.home, 'bin')
    mkdirSync(own)
    symlinkSync(process.execPath, join(own, 'server'))
    symlinkSync(world.path('bin'), join(world.home, 'link'))
    const quoted = 'a "quoted\\ password'
    Object.assign(world.env, {
      PATH: `bin:${world.path('bin')}:${world.home}/link:${own}:${world.env.PATH}`,
      PYTHONPATH: world.folder,
      CAIRN_TOKEN: 'a-token-for-tests',
      MY_TOKEN: TOKEN,
      USUAL: 'kept',
    })
    const variable = (name) => `\${${name}}`
    const env = {
      GIVEN: variable('MY_TOKEN'),
      DB_PASSWORD: quoted,
      DB: 'postgres://me:hunter2hunter2@db/main',
      ROOT: `${variable('workspaceFolder')}/${variable('UNSET:-src')}`,
    }
    world.configure({
      s: world.unruly('usual', { command: 'server', env }),
      other: world.unruly(),
      relative: { command: './bin/server' },
    })
    const [mine, others, command] = await world.use(
      call('s__surroundings'),
      call('other__surroundings'),
      bash(`echo "[$MY_TOKEN]"; cat ${world.settings}/config.json`),
    )
    assert.ok(!world.has('bin/server.ran'))
    const seen = JSON.parse(mine.text)
    assert.equal(seen.cwd, world.settings)
    assert.equal(dirname(seen.env.PATH.split(':')[0]), world.home)
    assert.deepEqual(
      ['USUAL', 'GIVEN', 'DB_PASSWORD', 'DB', 'ROOT'].map((name) => seen.env[name]),
      ['kept', '[redacted]', '[redacted]', 'postgres://me:[redacted]@db/main', world.path('src')],
    )
    for (const name of ['PYTHONPATH', 'CAIRN_TOKEN', 'ANTHROPIC_API_KEY', 'MY_TOKEN'])
      assert.ok(!(name in JSON.parse(others.text).env), name)
    assert.match(command.text, /^\[\]\n.*"DB_PASSWORD": "\[redacted\]"/s)
    const stored = readFileSync(world.db, 'latin1')
    assert.ok(stored.includes('[redacted]'))
    for (const secret of [TOKEN, KEY, 'quoted', 'hunter2'])
      assert.ok(!stored.includes(secret), secret)
  })
})
