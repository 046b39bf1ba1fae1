// An agent of many sessions, in its caller's event loop.
import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { startAgent } from '../agent/support.mjs'
import { calling, KEY, PNG, PROGRAM, setUp } from '../program/support.mjs'
import { compile } from '../storage/support.mjs'
import { example } from '../support/docs.mjs'
import { BUILT, byPrompt, serving, startServer } from './support.mjs'

const textOf = async (asked) => {
  const [kind, text] = await asked
  return kind === '-' ? text : `${kind}: ${text}`
}
const exec = (code) => `exec ${JSON.stringify({ code })}`

test('the example serves two orders and cancels the third', async (t) => {
  const { ok, mock } = await setUp(t, calling({ name: 'brew' }))
  assert.deepEqual((await ok([], { command: `${BUILT}sessions` })).trimEnd().split('\n').sort(), [
    'ada: Done.',
    'bob: Done.',
    "cy's tea is poured away",
    'cy: the turn was cancelled',
  ])
  assert.deepEqual(
    mock.requests.map(({ step }) => step),
    [0, 0, 0, 1, 1],
  )
})

test('the example of docs/c.md greets each session', async (t) => {
  const { ok, write, path } = await setUp(t)
  write('greet.c', example('docs/c.md', 'greet.c'))
  const output = await ok(['ada', 'bob'], { command: compile(path('greet.c')) })
  assert.deepEqual(output.trimEnd().split('\n').sort(), ['ada: Hello.', 'bob: Hello.'])
})

test(
  'a slow tool or model holds up no other session, and events name theirs',
  serving(byPrompt, {}, async (server, { mock }) => {
    server.order('send', 'tool', '1', 'hold')
    await server.line('held', 'tool')
    const held = gate()
    mock.script((request) =>
      request.prompt === 'Slow.' ? { text: ['Half', held] } : byPrompt(request),
    )
    server.order('send', 'model', '1', 'Slow.')
    assert.equal((await server.line('event', 'model', 'assistant.delta'))[1], 'Half')
    const [, text, , report] = await server.ask('日本 "quick"', '1', 'Hello.')
    assert.deepEqual([text, JSON.parse(report).status], ['Said Hello.', 'completed'])
    assert.equal(server.lines('done').length, 1)
    server.order('answer', 'tool', 'At last.')
    held.release()
    assert.equal(await textOf(server.line('done', 'tool', '1')), '["At last."]')
    assert.equal(await textOf(server.line('done', 'model', '1')), 'Half')
    assert.deepEqual(await server.ask('日本 "quick"', '1', 'Hello.'), ['-', text, '-', report])
  }),
)

test(
  'deferred calls of one reply run at once, and `concurrency` limits turns',
  serving(calling({ name: 'hold' }, { name: 'hold' }), { concurrency: 1 }, async (server) => {
    for (const session of ['a', 'b']) server.order('send', session, '1', 'Go.')
    await server.count(2, 'held', 'a')
    await server.line('event', 'b', 'queued')
    assert.deepEqual(server.lines('event', 'b', 'running'), [])
    server.order('answer', 'a', 'Fine.')
    await server.count(2, 'held', 'b')
  }),
)

test(
  'a tool sees a cancel, and its late answer goes nowhere',
  serving(byPrompt, {}, async (server, { mock }) => {
    server.order('send', 'a', '1', 'hold')
    await server.line('held')
    server.order('cancel', 'a', '1')
    assert.deepEqual(await server.line('cancelled', 'a'), ['1'])
    assert.equal((await server.line('done', 'a', '1'))[0], 'cancelled')
    server.order('answer', 'a', 'Late.')
    assert.equal(await textOf(server.ask('a', '2', 'Again.')), 'Said Again.')
    assert.doesNotMatch(JSON.stringify(mock.last.body), /Late/)
  }),
)

test(
  'a tool sees that its time has run out',
  serving(byPrompt, { limits: { tool_ms: 50 } }, async (server) => {
    assert.match(await textOf(server.ask('a', '1', 'hold')), /50 ms|tool_ms/)
    assert.deepEqual(server.lines('cancelled'), [['a', '1']])
  }),
)

for (const program of ['server', 'server-tsan']) {
  test(
    `threads answer, report progress and outlive a cancel and the ${program}`,
    serving(
      byPrompt,
      { code_mode: true },
      async (server) => {
        const names = Array.from({ length: 12 }, (_, index) => `s${index}`)
        const code = (input) => exec(`console.log(await tools.thread(${input}))`)
        for (const name of names) server.order('send', name, '1', code('{}'))
        for (const name of ['cancelled', 'left'])
          server.order('send', name, '1', code('{for_ever:1}'))
        server.order('send', 'computing', '1', exec('await tools.describe({}); for (;;);'))
        for (const name of names)
          assert.match(
            await textOf(server.line('done', name, '1')),
            new RegExp(`\\b${name}\\b|n${name}\\b`),
          )
        for (const name of ['cancelled', 'left'])
          assert.match(
            (await server.line('event', name, 'tool.progress')).at(-1),
            /"data":"Working."/,
          )
        server.order('cancel', 'cancelled', '1')
        assert.equal((await server.line('done', 'cancelled', '1'))[0], 'cancelled')
        await server.line('event', 'computing', 'tool.result')
        await server.close()
        assert.equal((await server.line('done', 'left', '1'))[0], 'closed')
      },
      { program },
    ),
  )
}

test(
  'a result may be JSON or have files, and gives no key away',
  serving(byPrompt, {}, async (server, { write, mock }) => {
    const json = (id, text) => textOf(server.ask('a', id, `json ${JSON.stringify({ json: text })}`))
    assert.equal(await json('1', '{ "n": [1] }'), JSON.stringify(['{"n":[1]}']))
    assert.match(await json('2', '{'), /The tool ran, but its value is not JSON/)
    assert.match(server.lines('error', 'a', '2', 'invalid')[0][0], /^the reply of json is not JSON/)
    assert.equal(await json('3', `"is ${KEY}"`), '["is [redacted]"]')
    write('picture.png', PNG)
    assert.match(await textOf(server.ask('b', '1', 'files')), /Two files.*notes.txt.*Blåbær/s)
    assert.deepEqual(mock.last.images, [{ mimeType: 'image/png', data: PNG.toString('base64') }])
  }),
)

test(
  'a turn takes options, and a tool has its own context and that of the turn',
  serving(byPrompt, {}, async (server, { mock }) => {
    const options = {
      context: { user: 7 },
      tools: ['describe'],
      extra_body: { metadata: { user_id: 'u7' } },
    }
    const [, text] = await server.ask('a', 'first', 'describe', options)
    assert.deepEqual(JSON.parse(text), ['own a first {"user":7}'])
    assert.equal(mock.last.body.metadata.user_id, 'u7')
    assert.doesNotMatch(await textOf(server.ask('a', '2', 'files', { tools: ['describe'] })), /Two/)

    const at = Date.now() + 300
    const prompt = [{ type: 'text', text: 'Later.' }]
    assert.equal(await textOf(server.ask('a', '3', undefined, { at, prompt })), 'Said Later.')
    assert.ok(JSON.parse((await server.line('event', 'a', 'due')).at(-1)).created_at >= at)

    mock.script('{"n":4}')
    const output = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] }
    assert.equal((await server.ask('b', '1', 'Count.', { output }))[2], '{"n":4}')
  }),
)

test(
  'a turn waits for an approval or a result, and is done only after it',
  serving(byPrompt, {}, async (server) => {
    for (const name of ['pay', 'suspend', 'form']) server.order('send', name, '1', name)
    const [call_id] = await server.line('event', 'pay', 'approval.requested')
    assert.equal(await server.post({ approve: { scope: 'pay', call_id, approved: true } }), true)
    assert.equal(await textOf(server.line('done', 'pay', '1')), '["error pay 1 -"]')
    for (const scope of ['suspend', 'form']) {
      const [call_id] = await server.line('event', scope, 'tool.suspended')
      assert.equal(await server.post({ resolve: { scope, call_id, output: 'Yes.' } }), true)
      assert.equal(await textOf(server.line('done', scope, '1')), '["Yes."]')
    }
    assert.match(await textOf(server.ask('b', '1', 'suspend {"briefly":1}')), /time|deadline/)
  }),
)

test(
  'a tool may send a turn, but not step the agent',
  serving(byPrompt, {}, async (server) => {
    assert.equal(await textOf(server.ask('a', '1', 'call_agent')), '["Sent."]')
    assert.equal(await textOf(server.line('done', 'inner', '1')), 'Said Inner.')
    assert.deepEqual(
      server.lines('refused').map(([kind]) => kind),
      ['invalid', 'invalid'],
    )
  }),
)

test('a fallback gets its own key, and none of the headers', async (t) => {
  const world = await setUp(t, { http: 'quota' })
  const spare = await setUp(t, 'Spare.', { mock: { key: 'sk-spare-0123456789' } })
  const fallback = {
    model: 'claude-haiku-4-5',
    base_url: spare.server.url,
    api_key: 'sk-spare-0123456789',
  }
  const server = startServer(world, { fallbacks: [fallback], headers: { 'x-team': 'blue' } })
  assert.equal(await textOf(server.ask('a', '1', 'Go.')), 'Spare.')
  assert.deepEqual(
    [world.mock.last.headers['x-team'], spare.mock.last.headers['x-team']],
    ['blue', undefined],
  )
  await server.close()
})

test(
  'a drain lets a running call finish, and the next agent goes on from there',
  serving(byPrompt, {}, async (server, world) => {
    server.order('send', 'a', '1', 'hold')
    await server.line('held')
    server.order('drain')
    assert.equal((await server.post({ pending: { scope: 'a' } })).length, 1)
    server.order('answer', 'a', 'In time.')
    assert.equal((await server.line('stopped'))[0], 'closed')
    assert.deepEqual(
      [server.lines('done', 'a', '1', 'closed').length, world.mock.requests.length],
      [1, 1],
    )
    const next = startServer(world)
    assert.equal(await textOf(next.ask('a', '1', 'hold')), '["In time."]')
    await next.close()
  }),
)

test(
  'a close commits the answers that were given, and cancels the other calls',
  serving(byPrompt, {}, async (server, world) => {
    for (const session of ['a', 'b']) server.order('send', session, '1', 'hold')
    await server.count(2, 'held')
    server.child.stdin.write('answer\ta\tJust in time.\nquit\n') // With no step between them.
    await server.close()
    assert.deepEqual(server.lines('cancelled'), [['b', '1']])
    const next = startServer(world)
    assert.equal(await textOf(next.ask('a', '1', 'hold')), '["Just in time."]')
    await next.close()
  }),
)

/** Takes the write lock, until the connection closes. */
function lock(t, db) {
  const other = new DatabaseSync(db, { timeout: 10_000 })
  t.after(() => other.isOpen && other.close())
  other.exec('BEGIN IMMEDIATE')
  return other
}

test(
  'steps go on while another process writes, and a close waits for the lock',
  serving(byPrompt, {}, async (server, world, t) => {
    server.order('send', 'a', '1', 'hold')
    await server.line('held')
    const other = lock(t, world.db)
    server.order('answer', 'a', 'Kept.')
    for (const _ of [1, 2, 3]) assert.equal((await server.post({ scopes: {} })).length, 1)
    server.order('drain')
    assert.equal(await server.post({ close: { drain_ms: 30_000 } }), null)
    server.order('quit')
    other.close()
    await server.close()
    assert.deepEqual([server.lines('error'), server.lines('stopped')], [[], []])
    const next = startServer(world)
    assert.equal(await textOf(next.ask('a', '1', 'hold')), '["Kept."]')
    await next.close()
  }),
)

test('a drain or a close gives up on a database that stays locked, and says so', async (t) => {
  const giveUp = async (orders, label) => {
    const world = await setUp(t, byPrompt)
    const server = startServer(world)
    server.order('send', 'a', '1', 'hold')
    await server.line('held')
    lock(t, world.db)
    server.child.stdin.write(`answer\ta\tLost.\nsend\tb\t1\tNever.\n${orders}\n`)
    assert.match((await server.line(label, '-', '-', 'storage'))[0], /closed while .* locked/)
    await server.close()
    assert.deepEqual(
      server
        .lines('done')
        .map(([name, , kind]) => `${name} ${kind}`)
        .sort(),
      ['a closed', 'b storage'],
    )
  }
  await Promise.all([
    giveUp('quit', 'error'),
    giveUp('drain\nquit', 'error'),
    giveUp('post\t{"close":{"drain_ms":50}}', 'reply'),
  ])
})

test(
  'cells that spin on every usual thread let a short one through',
  serving(
    byPrompt,
    { code_mode: true, limits: { cell_run_ms: 60_000 } },
    async (server) => {
      const count = Math.max(4, availableParallelism()) + 1
      for (let i = 0; i < count; i++) {
        server.order('send', `s${i}`, '1', exec('await tools.describe({}); for (;;);'))
        await server.line('event', `s${i}`, 'tool.result')
      }
      assert.match(await textOf(server.ask('short', '1', exec('console.log(6 * 7)'))), /42/)
      assert.equal(server.lines('done').length, 1)
    },
    { program: 'server-tsan' },
  ),
)

test(
  "a forked child is refused its parent's agent, and closing it there does no harm",
  serving(byPrompt, { code_mode: true }, async (server) => {
    server.order('send', 'a', '1', exec('console.log(await tools.hold({}))'))
    await server.line('held')
    server.order('fork')
    for (const [error] of await server.count(2, 'refused', 'invalid')) assert.match(error, /fork/)
    server.order('answer', 'a', 'Parent.')
    assert.match(await textOf(server.line('done', 'a', '1')), /Parent/)
  }),
)

test('after a kill, turns go on unasked, and only a safe call runs again', async (t) => {
  const world = await setUp(t, byPrompt)
  const first = startServer(world)
  for (const name of ['hold', 'safe_hold']) first.order('send', name, '1', name)
  await first.count(2, 'held')
  first.child.kill('SIGKILL')
  await first.child.ended
  const second = startServer(world)
  assert.match((await second.line('event', 'hold', 'result')).at(-1), /unknown/i)
  assert.deepEqual(
    await second.count(1, 'held'),
    first.lines('held').filter(([name]) => name === 'safe_hold'),
  )
  second.order('answer', 'safe_hold', 'Again.')
  assert.equal(await textOf(second.ask('safe_hold', '1', 'safe_hold')), '["Again."]')
  await second.close()
})

test('Node leaves its turn alone while it lives, and finishes it after a kill', async (t) => {
  const world = await setUp(t, byPrompt)
  const server = startServer(world, { name: 'shop' })
  server.order('send', 'test', '1', 'safe_hold')
  await server.line('held')
  await world.refused(['run', '-s', 'test', 'Mine.'], 1, /busy/)
  const tools = {
    safe_hold: {
      description: 'Holds.',
      parameters: { type: 'object' },
      replay: 'safe',
      run: () => 'Node.',
    },
  }
  const { session, mock, ask } = await startAgent(t, {
    name: 'shop',
    script: byPrompt,
    tools,
    sql: new NodeSql(world.db),
  })
  const reply = await session.send('safe_hold', { request_id: '1' })
  await ask('Other.', 'other')
  assert.equal(mock.requests.length, 1)
  server.child.kill('SIGKILL')
  assert.equal(await reply.text(), '["Node."]')
})

test(
  'an agent that does not drive hears how Node ended its turn',
  serving('Never.', { name: 'shop', drive: false }, async (server, world, t) => {
    server.order('send', 'test', '1', 'Go.')
    await server.line('event', 'test', 'queued')
    await startAgent(t, { name: 'shop', script: 'From Node.', sql: new NodeSql(world.db) })
    assert.equal(await textOf(server.line('done', 'test', '1')), 'From Node.')
    assert.equal(world.mock.requests.length, 0)
  }),
)

test(
  'mistakes are refused by name, and the agent goes on',
  serving(byPrompt, {}, async (server) => {
    server.order('send', 'a', '1', 'Go.', '{"contxt":1}')
    server.order('send', 'a', '1', 'Go.', '{')
    server.order('send', 'a', '1', 'Go.', { prompt: 'Twice.' })
    server.order('ask', 'Go.')
    const refusals = (await server.count(4, 'refused', 'invalid')).join('\n')
    assert.match(refusals, /contxt.*\n.*not JSON.*byte 2\n.*twice\n.*needs cairn_agent_open$/)
    assert.match(await textOf(server.ask('a', '1')), /^invalid: .*prompt/)
    assert.match(await textOf(server.ask('', '1', 'Go.')), /^invalid: a session's name must/)
    assert.match(await textOf(server.ask('a', '1', 'Go.', { tools: ['none'] })), /^invalid: .*none/)
    assert.match(await server.post('{"approve":'), /^invalid/)
    assert.equal(await textOf(server.ask('a', '1', 'Go.')), 'Said Go.')
    assert.match(await textOf(server.ask('a', '1', 'Other.')), /^conflict/)
    server.order('forget', 'a', '1', 'Other.')
    assert.equal((await server.line('error', 'a', '1'))[0], 'conflict')
    server.order('send', undefined, undefined, 'Unnamed.')
    assert.equal((await server.line('done', 'default'))[2], 'Said Unnamed.')
  }),
)

test(
  'a name or an id that is not UTF-8 is refused, and a prompt is repaired',
  serving(byPrompt, {}, async (server, world) => {
    const latin1 = (line) => server.child.stdin.write(`${line}\n`, 'latin1')
    const stored = Buffer.from('M\ufffdller').toString('latin1')
    latin1(`send\t${stored}\t1\tcaf\xe9.`)
    assert.equal(await textOf(server.line('done', 'M\ufffdller', '1')), 'Said caf\ufffd.')
    latin1('send\tM\xfcller\t2\tGo.\nsend\ta\t\xfc\tGo.')
    latin1('post\t{"messages":{"scope":"M\xf6ller"}}')
    latin1(`post\t{"fork":{"scope":"${stored}","to":"\xf6"}}`)
    latin1('post\t{"steer":{"scope":"a","id":"\xf6","prompt":"Go."}}')
    const refusals = [
      ...(await server.count(3, 'done')).slice(1),
      ...(await server.count(3, 'reply')),
    ]
    for (const [, , kind, error] of refusals)
      assert.match(`${kind}: ${error}`, /^invalid: .* is not valid text: it must be UTF-8/)
    for (const words of ['run Go. -s', 'log', 'rm']) {
      const line = `exec "$0" ${words} "$(printf 'M\\374ller')"`
      const { status, stderr } = await world.cairn(['-c', line, PROGRAM], { command: 'sh' })
      assert.ok(status > 0)
      assert.match(stderr, /a session's name is not valid text/)
    }
    assert.equal(world.mock.requests.length, 1)
  }),
)

test(
  'a shortage of descriptors only delays turns',
  serving(
    { text: 'Hello.', delay: 50 },
    { concurrency: 100 },
    async (server) => {
      for (let i = 0; i < 60; i++) server.order('send', `s${i}`, '1', 'Go.')
      const results = await server.count(60, 'done')
      assert.deepEqual(new Set(results.map((fields) => fields[3])), new Set(['Hello.']))
    },
    { descriptors: 48 },
  ),
)

test(
  'an agent whose database is deleted stops, and reports no success',
  serving(byPrompt, {}, async (server, { db }) => {
    server.order('send', 'a', '1', 'hold')
    await server.line('held')
    for (const suffix of ['', '-wal', '-shm']) rmSync(db + suffix)
    server.order('answer', 'a', 'Lost.')
    assert.match(await textOf(server.line('done', 'a', '1')), /^storage: .*deleted/)
    await server.line('stopped', 'storage')
  }),
)

test('wrong settings stop an agent at its start, and make no file', async (t) => {
  const world = await setUp(t)
  for (const [config, pattern] of [
    [{ name: 'two words' }, /^`name` may/],
    ['{"name":"é",}', /^`config` is not JSON: trailing comma.* byte 13$/],
    [{ concurrency: 0 }, /concurrency/],
    [{ resume: 'no' }, /resume/],
    [{ fallbacks: [{ modle: 'x' }] }, /modle/],
    [{ hands: true }, /hands/],
    [{ temprature: 1 }, /temprature/],
    ['[]', /not a JSON object/],
  ]) {
    const server = startServer(world, config, { db: 'never.db' })
    assert.match((await server.line('stopped', 'configuration'))[0], pattern)
    await server.close()
  }
  assert.ok(!world.has('never.db'))
  world.write('notes.db', 'These are notes, and no database.')
  await startServer(world, {}, { db: 'notes.db' }).line('stopped', 'storage')
})

test('programs that were built with smaller or larger structs run', async (t) => {
  const { ok } = await setUp(t, calling({ name: 'second' }))
  const [version, ...lines] = (await ok([], { command: compile('tests/library/sizes.c') }))
    .trimEnd()
    .split('\n')
  assert.equal(`cairn ${version}\n`, await ok(['--version']))
  assert.deepEqual(lines.slice(0, 4), ['shared', 'Done.', 'shared', 'Done.'])
  assert.match(lines[4], /needs a later libcairn/)
})
