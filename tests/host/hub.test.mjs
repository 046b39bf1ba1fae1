import assert from 'node:assert/strict'
import { test } from 'node:test'
import { EventHub } from 'cairn-agent'
import { serverEvents } from '../http/client.mjs'

const event = (seq) => ({ seq, request_id: seq % 2 ? 'odd' : 'even', created_at: seq, event: {} })
const publish = (hub, seqs, size = 10) =>
  hub.publish(
    seqs.map(event),
    seqs.map(() => size),
  )
const recent = (hub, ...query) => hub.recent(...query)?.events.map(({ seq }) => seq)
const hubOf = (bounds) =>
  new EventHub(
    () => bounds.count,
    () => bounds.bytes,
  )

test('the tail is bounded by count and by bytes, as they are at each publish', () => {
  const bounds = { count: 3, bytes: 100 }
  const hub = hubOf(bounds)
  assert.equal(recent(hub, 0), undefined)
  publish(hub, [1, 2, 3, 4])
  assert.deepEqual([recent(hub, 0), recent(hub, 1), recent(hub, 9)], [undefined, [2, 3, 4], []])
  assert.deepEqual(recent(hub, 1, 'even'), [2, 4])
  bounds.bytes = 60
  publish(hub, [5], 50)
  assert.deepEqual([recent(hub, 2), recent(hub, 3)], [undefined, [4, 5]])
  publish(hub, [6], 61)
  assert.equal(recent(hub, 5), undefined)
})

test('the tail never spans a gap, and takes a repeat once', () => {
  const hub = hubOf({ count: 10, bytes: 1000 })
  publish(hub, [1, 2])
  publish(hub, [2, 3])
  assert.deepEqual(recent(hub, 0), [1, 2, 3])
  publish(hub, [7, 8])
  assert.deepEqual([recent(hub, 3), recent(hub, 6)], [undefined, [7, 8]])
})

test('a wait ends at a notify, an abort or its timeout, and at once on an old version', async () => {
  const hub = hubOf({ count: 0, bytes: 0 })
  const { version } = hub
  const waiting = hub.wait(1e9)
  hub.notify()
  await waiting
  await hub.wait(1e9, version)
  await hub.wait(1)
  await hub.wait(1e9, hub.version, AbortSignal.timeout(1))
  assert.equal(hub.version, version + 1)
})

test('a stream reads only when pulled, keeps alive, and ends with its last event', async (t) => {
  const hub = hubOf({ count: 10, bytes: 1000 })
  publish(hub, [1, 2])
  const read = t.mock.fn((cursor) => hub.recent(cursor))
  const response = hub.stream(1, 1e9, read, ({ seq }) => seq === 3)
  assert.equal(read.mock.callCount(), 0)
  const ids = []
  for await (const { id } of serverEvents(response)) {
    if (ids.push(id) === 1) publish(hub, [3])
  }
  assert.deepEqual(ids, ['2', '3'])

  const quiet = hub.stream(3, 1, read).body.getReader()
  assert.equal(new TextDecoder().decode((await quiet.read()).value), ': keepalive\n\n')
  await quiet.cancel()
})
