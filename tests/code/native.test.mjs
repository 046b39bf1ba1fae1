// `cairn hand`, and `cairn run` in Code Mode.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { test } from 'node:test'
import { makeCertificate } from 'cairn-agent/testing/node'
import { WebSocket } from 'ws'
import { until } from '../http/client.mjs'
import { isAlive } from '../program/support.mjs'
import { temporaryFolder } from '../support/session.mjs'
import {
  appears,
  DIRECTIONS,
  listenForHands,
  relay,
  serveModel,
  start,
  startExecutor,
  startHand,
  TOKEN,
} from './program.mjs'
import { accept, openCode, openWithHands, printed, runToEnd } from './support.mjs'

const COMMAND =
  'echo ran >> count; until [ -e go ]; do sleep 0.01; done; echo the output; touch done'
const COUNTING = `return tools.bash({ command: ${JSON.stringify(COMMAND)} })`

for (const [direction, startPeer] of Object.entries(DIRECTIONS)) {
  for (const moment of ['before', 'during', 'after']) {
    test(`${direction}: the link is cut ${moment} a command and the runtime restarts`, async (t) => {
      const peer = await startPeer(t, ['--name', 'laptop', '--tools', 'bash'])
      const file = (name) => join(peer.folder, name)
      const session = await openWithHands(t, { script: runToEnd(COUNTING), limits: { wait_ms: 0 } })
      const socket = await peer.dial()
      const [send, emit] = [socket.send.bind(socket), socket.emit.bind(socket)]
      socket.send = (frame) =>
        moment === 'before' && frame.startsWith('{"type":"call"') ? socket.terminate() : send(frame)
      socket.emit = (name, ...rest) =>
        name === 'message' && String(rest[0]).startsWith('{"type":"result"')
          ? socket.terminate()
          : emit(name, ...rest)
      await session.attach(socket)

      const id = await session.submitTo('laptop')
      const drive = session.runtime.drive(id)
      if (moment === 'during') await appears(file('count')).then(() => socket.terminate())
      writeFileSync(file('go'), '')
      assert.equal((await drive).reason, 'hand')
      await session.crash()
      if (moment !== 'before') await appears(file('done'))
      assert.equal(existsSync(file('count')), moment !== 'before')

      const again = await session.reopen()
      await again.attach(await peer.dial())
      assert.match(printed((await again.finish(id)).ok.message), /the output/)
      assert.equal(readFileSync(file('count'), 'utf8'), 'ran\n')
    })
  }
}

test('cells behave as they do in JavaScript, and their faults harm no other', async (t) => {
  const { dial } = await startExecutor(t)
  const limits = { cell_run_ms: 500, cell_memory_bytes: 30e6 }
  const remote = async () => accept(await dial())
  const native = await openCode(t, { config: { remote: true }, remote, limits })
  const local = await openCode(t, { limits })
  for (const code of [
    'text(new Date(0), 0.1 + 0.2, "é".toUpperCase(), [3, 1].sort(), 2n ** 70n)',
    '\nnull.x',
    'const f = () => 1 + f(); f()',
    'for (;;);',
    '[].includes.call({ length: 2 ** 53 }, 1)',
    'const all = []; for (;;) all.push(new ArrayBuffer(1e7))',
    'store("k", [1]); await new Promise((resolve) => setTimeout(resolve, 1))',
    'return load("k")',
  ]) {
    assert.equal(await native.cell(code), await local.cell(code))
  }
  assert.match(await native.cell('JSON.parse("[".repeat(1e5))'), /stack overflow|cell_run_ms/)
})

test('an executor serves several runtimes, with only the tools that it was given', async (t) => {
  const { dial, folder, url } = await startExecutor(t, ['--tools', 'read, bash,read'])
  assert.match(url, /^ws:\/\/127\.0\.0\.1:\d+$/)
  writeFileSync(join(folder, 'a.txt'), 'hello')
  const open = () =>
    openCode(t, { config: { remote: true }, remote: async () => accept(await dial()) })
  const [one, two] = [await open(), await open()]
  const told = await Promise.all([
    one.cell('text(Object.keys(tools)); await tools.write({ path: "b", content: "" })'),
    two.cell('text(await tools.read({ path: "a.txt" }), await tools.bash({ command: "env" }))'),
  ])
  assert.match(told[0], /\["bash","bash_unconfined","read"\].*no tool named "write"/s)
  assert.match(told[1], /hello.*PATH=/s)
  assert.ok(!told[1].includes(TOKEN))

  const socket = await dial()
  await once(socket, 'message')
  const input = { path: 'b', content: '' }
  socket.send(
    JSON.stringify({ type: 'call', call_id: 'c', tool: 'write', input, max_frame_bytes: 999 }),
  )
  assert.equal(JSON.parse((await once(socket, 'message'))[0]).outcome, 'failed')
  assert.ok(!existsSync(join(folder, 'b')))
  socket.send('not a frame')
  assert.equal((await once(socket, 'close'))[0], 1002)
})

test('a hand makes a runtime ask before it reads secrets, though no tool is set to', async (t) => {
  const peer = await startHand(t, ['--tools', 'read'])
  writeFileSync(join(peer.folder, '.env'), 'PASSWORD=hunter2')
  const session = await openWithHands(t, {
    script: runToEnd('return tools.read({ path: ".env" })'),
  })
  await session.attach(await peer.dial())
  const id = await session.submit('Go.')
  assert.equal((await session.runtime.drive(id)).reason, 'approval')
  const [{ call_id }] = session.ofType('approval.requested')
  await session.runtime.approve(session.scope, call_id, { approved: true })
  assert.match((await session.finish(id)).ok.message, /hunter2/)
})

test("a cancel stops the hand's command", async (t) => {
  const peer = await startHand(t, ['--tools', 'bash'])
  const script = runToEnd('await tools.bash({ command: "echo $$ > p; mv p pid; exec sleep 600" })')
  const session = await openWithHands(t, { script })
  await session.attach(await peer.dial())
  const id = await session.submit('Go.')
  const report = session.finish(id)
  await appears(join(peer.folder, 'pid'))
  await session.runtime.cancel(session.scope, id)
  assert.equal((await report).status, 'cancelled')
  const pid = Number(readFileSync(join(peer.folder, 'pid'), 'utf8'))
  await until(() => !isAlive(pid))
})

test('an executor refuses a missing or wrong token', async (t) => {
  const { url } = await startExecutor(t)
  for (const authorization of [
    '',
    'Bearer',
    'Bearer no',
    `Bearer ${TOKEN}${TOKEN}`,
    `Basic ${TOKEN}`,
  ]) {
    const [error] = await once(new WebSocket(url, { headers: { authorization } }), 'error')
    assert.match(error.message, /401/)
  }
  assert.match((await once(new WebSocket(url, ['bearer', 'no']), 'error'))[0].message, /401/)
})

test('a hand stops redialling when it is not welcome', async (t) => {
  const { url, next } = await listenForHands(t)
  const wrong = await start(t, ['hand', '--connect', url], { env: { CAIRN_TOKEN: 'no' } }).ended
  assert.equal(wrong.status, 1)
  assert.match(wrong.stderr, /CAIRN_TOKEN was refused with status 401/)

  const hand = start(t, ['hand', '--connect', url], { env: { CAIRN_TOKEN: `${TOKEN}\r\n` } })
  accept(await next()).refuse('another hand took the name')
  const { status, stderr } = await hand.ended
  assert.equal(status, 1)
  assert.match(stderr, /another hand took the name/)
})

test('a hand dials wss, and trusts only a known certificate', async (t) => {
  const { key, cert, caFile, directory } = await makeCertificate()
  const server = createServer({ key, cert }).listen(0, '127.0.0.1')
  t.after(() => server.close() && rmSync(directory, { recursive: true }))
  await once(server, 'listening')
  const { url, next } = await listenForHands(t, { server })
  const args = ['hand', '--name', 'secure', '--connect', url.replace('ws:', 'wss:')]
  const wary = start(t, args)
  await until(() => /certificate/.test(wary.output.stderr))
  start(t, args, { env: { SSL_CERT_FILE: caFile } })
  const session = await openWithHands(t)
  await session.attach(await next())
  assert.equal(printed(await session.cell('return 1')), '1')
})

test('wrong usage is named', async (t) => {
  for (const [args, expected, env] of [
    [['hand'], /--listen PORT or --connect URL/],
    [['hand', '--listen', '0'], /set CAIRN_TOKEN/, { CAIRN_TOKEN: '' }],
    [['hand', '--listen', '0'], /CAIRN_TOKEN may hold only/, { CAIRN_TOKEN: 'a\nb' }],
    [['hand', '--listen', '0'], /at least 16 characters/, { CAIRN_TOKEN: 'secret' }],
    [['hand', '--listen', '70000'], /--listen takes a port/],
    [['hand', '--listen', '0', '--tools', 'bash,rm'], /not "rm"/],
    [['hand', '--connect', 'laptop'], /ws:\/\/ or wss:\/\//],
    [['hand', '--connect', 'ws://me:secret@127.0.0.1:1'], /no credentials/],
  ]) {
    const { status, stderr } = await start(t, args, { env }).ended
    assert.equal(status, 2)
    assert.match(stderr, expected)
  }
})

test('run --code-mode asks from inside a cell, and approve carries it on', async (t) => {
  const code = 'await tools.write({ path: "a", content: "é" }); return tools.read({ path: "a" })'
  const { env, mock } = await serveModel(t, runToEnd(code))
  const folder = temporaryFolder(t)
  assert.equal((await start(t, ['run', '--code-mode', 'Go.'], { folder, env }).ended).status, 3)
  assert.ok(!existsSync(join(folder, 'a')))
  const { status, stdout } = await start(t, ['approve'], { folder, env }).ended
  assert.equal(status, 0)
  assert.match(stdout, /^Script completed.*é/s)
  assert.deepEqual(mock.rejections, [])
})

test('run --executor redials when the link drops, and touches nothing here', async (t) => {
  const executor = await startExecutor(t, ['--tools', 'bash'])
  const { url, cut } = await relay(t, executor.url)
  const code = `await tools.write({ path: 'a', content: '' }).catch((error) => text(error.message))\n${COUNTING}`
  const { env } = await serveModel(t, runToEnd(code))
  const run = start(t, ['run', '--yes', '--executor', url, 'Go.'], { env })
  await appears(join(executor.folder, 'count'))
  cut()
  writeFileSync(join(executor.folder, 'go'), '')
  const { status, stdout, stderr } = await run.ended
  assert.equal(status, 0, stderr)
  assert.match(stdout, /no tool named "write".*the output/s)
  assert.equal(readFileSync(join(executor.folder, 'count'), 'utf8'), 'ran\n')
})

test("an executor's commands ask first, and its session goes on nowhere else", async (t) => {
  const executor = await startExecutor(t, ['--tools', 'bash'])
  const { env } = await serveModel(t, runToEnd('return tools.bash({ command: "pwd" })'))
  const folder = temporaryFolder(t)
  const cairn = (...args) => start(t, args, { folder, env }).ended
  const asked = await cairn('run', '--executor', executor.url, 'Go.')
  assert.equal(asked.status, 3)
  assert.match(asked.stderr, /cairn approve .*--executor '?ws:/)
  const bare = await cairn('resume', '--yes')
  assert.equal(bare.status, 2)
  assert.match(bare.stderr, /give --executor/)
  assert.equal((await cairn('resume', '--yes', '--code-mode')).status, 3)
  assert.ok((await cairn('resume', '--executor', executor.url)).stdout.includes(executor.folder))
})

test("a write on an executor is not compared with this machine's file", async (t) => {
  const executor = await startExecutor(t, ['--tools', 'write'])
  const { env } = await serveModel(t, runToEnd('await tools.write({ path: "a", content: "same" })'))
  const folder = temporaryFolder(t)
  writeFileSync(join(folder, 'a'), 'same')
  const asked = await start(t, ['run', '--executor', executor.url, 'Go.'], { folder, env }).ended
  assert.match(asked.stderr, /on the executor.*\n +1 \+ same\n/)
})

test('run --executor ends at once when the token is refused', async (t) => {
  const { url } = await startExecutor(t)
  const { env, mock } = await serveModel(t, 'Hello.')
  const run = start(t, ['run', '--executor', url, 'Go.'], { env: { ...env, CAIRN_TOKEN: 'no' } })
  const { status, stderr } = await run.ended
  assert.equal(status, 3)
  assert.match(stderr, /CAIRN_TOKEN was refused/)
  assert.deepEqual(mock.requests, [])
})
