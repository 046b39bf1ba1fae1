// Each constructor, method, property and error of RemoteExecutor, on real sockets to `cairn hand`.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { describe, test } from 'node:test'
import { RemoteExecutor, RemoteRefusal, RemoteRouter } from 'cairn-agent'
import { WebSocket as NodeWebSocket } from 'ws'
import { DIRECTIONS, startExecutor, TOKEN } from './program.mjs'
import { accept, openCode, openWithHands, policy, printed } from './support.mjs'

const CATALOG = { op: 'remote_catalog', connection: null }
const POLL = { op: 'remote_poll', connection: null }
const send = (...frames) => ({ op: 'remote_send', connection: null, frames })
const ask = (call_id) => JSON.stringify({ type: 'ask', call_id, max_frame_bytes: 1000 })
const missing = (call_id) =>
  JSON.stringify({ type: 'result', call_id, outcome: 'missing', value: null })

/** The hand echoes the code and the reason that reached it. */
const closeOf = (socket) => once(socket, 'close').then(([code, reason]) => [code, String(reason)])

for (const [direction, startPeer] of Object.entries(DIRECTIONS)) {
  describe(direction, () => {
    const connected = async (t) => {
      const peer = await startPeer(t, ['--name', 'laptop', '--tools', 'bash'])
      return { peer, executor: await RemoteExecutor.connect(() => peer.dial(), policy) }
    }

    test('connect gives the `remote` of a session', async (t) => {
      const { executor } = await connected(t)
      assert.equal(JSON.parse(executor.catalog).name, 'laptop')
      assert.equal(executor.failure, undefined)
      const remote = () => ({
        cancel: (id) => executor.cancel(id),
        dispose: () => executor.dispose(),
        execute: (request, id) => executor.execute(request, id),
        failed: () => executor.failure !== undefined,
      })
      const session = await openCode(t, { config: { remote: true }, remote })
      assert.match(
        printed(await session.cell('return tools.bash({ command: "echo 日本" })')),
        /日本/,
      )
      await session.runtime.dispose()
      assert.equal(await executor.closed, 'remote executor disposed')
    })

    test('accept hears only what is forwarded, and restore is ready at once', async (t) => {
      const socket = await (await startPeer(t)).dial()
      const first = RemoteExecutor.accept(socket, policy)
      assert.equal(first.socket, socket)
      const [frame] = await once(socket, 'message')
      assert.equal(first.catalog, undefined)
      const ready = first.ready()
      first.receive(String(frame))
      await ready

      const restored = RemoteExecutor.restore(socket, policy, first.catalog)
      socket.addEventListener('message', (event) => restored.receive(event.data))
      assert.deepEqual(await restored.execute(CATALOG, 1), { frame: String(frame), ...policy })
      const session = await openCode(t, { config: { remote: true }, remote: () => restored })
      assert.equal(printed(await session.cell('return 6 * 7')), '42')
    })

    test('frames queue for remote_poll, and cancel answers it with null', async (t) => {
      const { executor } = await connected(t)
      const cancelled = executor.execute(POLL, 1)
      executor.cancel(99)
      executor.cancel(1)
      assert.equal(await cancelled, null)

      const answered = Promise.withResolvers()
      executor.socket.on('message', (frame) => String(frame) === missing('b') && answered.resolve())
      assert.equal(await executor.execute(send(ask('a'), ask('b')), 2), null)
      await answered.promise
      executor.disconnected('gone')
      executor.receive('ignored')
      assert.deepEqual(await executor.execute(POLL, 3), { frames: [missing('a'), missing('b')] })
      assert.deepEqual(await executor.execute(POLL, 4), { closed: 'gone' })
      await assert.rejects(executor.execute(send(ask('c')), 5), RemoteRefusal)
    })

    for (const [name, act, code, reason] of [
      ['dispose', (it) => it.dispose(), 1000, 'remote executor disposed'],
      ['disconnected', (it) => it.disconnected(), 1000, 'runner disconnected'],
      ['disconnected with a reason', (it) => it.disconnected('broke'), 1011, 'broke'],
      ['reject', (it) => it.reject('bad frame'), 1002, 'bad frame'],
      ['refuse', (it) => it.refuse('revoked'), 1008, 'revoked'],
      ['remote_close', (it) => it.execute({ op: 'remote_close', reason: 'odd' }, 1), 1002, 'odd'],
      [
        'a binary message',
        (it) => it.receive(new Uint8Array(1)),
        1003,
        'remote frames must be text',
      ],
    ]) {
      test(`${name} closes with ${code}`, async (t) => {
        const { executor } = await connected(t)
        const closing = closeOf(executor.socket)
        const poll = executor.execute(POLL, 7)
        act(executor)
        assert.deepEqual(await closing, [code, reason])
        assert.equal(await executor.closed, reason)
        assert.equal(executor.failure, reason)
        assert.deepEqual(await poll, { closed: reason })
      })
    }

    test('a frame over max_frame_bytes closes with 1009, and one going out is refused', async (t) => {
      const socket = await (await startPeer(t)).dial()
      const closing = closeOf(socket)
      const executor = accept(socket, { ...policy, max_frame_bytes: 20 })
      await assert.rejects(executor.execute(send('é'.repeat(11)), 1), RemoteRefusal)
      assert.equal(executor.failure, undefined)
      await assert.rejects(executor.ready(), /larger than 20 bytes/)
      assert.equal((await closing)[0], 1009)
    })

    test('ready closes with 1011 at its deadline', async (t) => {
      const socket = await (await startPeer(t)).dial()
      const closing = closeOf(socket)
      const executor = RemoteExecutor.accept(socket, { ...policy, timeout_ms: 10 })
      await assert.rejects(executor.ready(), { message: 'hand catalog deadline elapsed' })
      assert.equal((await closing)[0], 1011)
    })

    test('connect aborts at its deadline, and closes a socket that comes late', async (t) => {
      const socket = await (await startPeer(t)).dial()
      const closing = closeOf(socket)
      const open = (signal) => once(signal, 'abort').then(() => socket)
      await assert.rejects(RemoteExecutor.connect(open, { ...policy, timeout_ms: 10 }), {
        message: 'remote executor connection deadline elapsed',
      })
      await closing
    })

    test('claim moves a hand to the newest runtime', async (t) => {
      const { executor } = await connected(t)
      const [older, newer] = [await openWithHands(t), await openWithHands(t)]
      assert.equal(executor.owns(undefined), false)
      executor.claim(older.runtime)
      const poll = executor.execute(POLL, 1)
      executor.claim(newer.runtime)
      assert.deepEqual(await poll, { closed: 'connection moved to a newer runtime' })
      assert.deepEqual([executor.owns(older.runtime), executor.owns(newer.runtime)], [false, true])

      await newer.attach(executor)
      assert.equal(printed(await newer.cell('return 1')), '1')
      executor.release()
      assert.equal(executor.owns(newer.runtime), false)
      await newer.runtime.dispose()
      executor.claim(older.runtime)
      await older.attach(executor)
      assert.equal(printed(await older.cell('return 2')), '2')
    })

    test("a host's own RemoteRefusal is reported as not dispatched", async (t) => {
      const { executor } = await connected(t)
      const router = new RemoteRouter(executor)
      router.execute = (request, id) => {
        if (request.op === 'remote_send') throw new RemoteRefusal('the hand was revoked')
        return executor.execute(request, id)
      }
      const session = await openCode(t, { config: { remote: true }, remote: () => router })
      assert.match(await session.cell('1'), /not dispatched: the hand was revoked/)
    })

    test('a hand that exits is a disconnection', async (t) => {
      const { peer, executor } = await connected(t)
      peer.child.kill()
      assert.equal(await executor.closed, 'runner disconnected')
      assert.equal((await peer.ended).status, 0)
    })
  })
}

test('only a batch of which nothing was sent is a RemoteRefusal', async () => {
  for (const room of [0, 1]) {
    let left = room
    const socket = { send: () => assert.ok(left-- > 0), close() {} }
    const error = await RemoteExecutor.restore(socket, policy, '{}')
      .execute(send('a', 'b'), 1)
      .catch((error) => error)
    assert.ok(error instanceof Error)
    assert.equal(error instanceof RemoteRefusal, room === 0)
  }
})

test('a policy must be two positive integers', async () => {
  for (const name of ['max_frame_bytes', 'timeout_ms']) {
    for (const value of [0, -1, 1.5, '1', undefined]) {
      const bad = { ...policy, [name]: value }
      const expected = { message: `remote ${name} must be a positive integer` }
      assert.throws(() => RemoteExecutor.accept({}, bad), expected)
      assert.throws(() => RemoteExecutor.restore({}, bad, '{}'), expected)
      await assert.rejects(RemoteExecutor.connect(assert.fail, bad), expected)
    }
  }
})

test('a runtime that is busy during the handshake still gets the catalog', async (t) => {
  const { url } = await startExecutor(t)
  const open = async () => {
    const socket = new NodeWebSocket(url, {
      headers: { authorization: `Bearer ${TOKEN}` },
      finishRequest: (request) =>
        request.end(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100)),
    })
    await new Promise((resolve) => socket.once('open', resolve))
    return socket
  }
  const executor = await RemoteExecutor.connect(open, policy)
  assert.equal(JSON.parse(executor.catalog).type, 'catalog')
  executor.dispose()
})

test('the standard WebSocket gives its token as a subprotocol, and can still be closed', async (t) => {
  const { url } = await startExecutor(t)
  const executor = await RemoteExecutor.connect(async () => {
    const socket = new WebSocket(url, ['bearer', TOKEN])
    await new Promise((resolve) => socket.addEventListener('open', resolve, { once: true }))
    return socket
  }, policy)
  executor.refuse('é'.repeat(100))
  assert.equal((await once(executor.socket, 'close'))[0].code, 4008)
})
