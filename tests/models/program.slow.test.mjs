import assert from 'node:assert/strict'
import { test } from 'node:test'
import { calling, reading, setUp } from '../program/support.mjs'

const run = (config) => ['run', '--config', JSON.stringify(config), 'Go.']

test('the program has one key, so it refuses fallbacks', async (t) => {
  const world = await setUp(t)
  const fallbacks = [{ provider: 'chat', endpoint: world.server.url, model: 'llama' }]
  await world.refused(run({ fallbacks }), 2, /`fallbacks` is not supported by this host/)
  assert.deepEqual(world.mock.requests, [])
})

test('the program keeps to limits.cost', async (t) => {
  const world = await setUp(t, calling(reading('notes')))
  const { status, stderr } = await world.cairn(run({ limits: { cost: 1e-6 } }))
  assert.deepEqual([status, world.mock.requests.length], [1, 1])
  assert.match(stderr, /limits\.cost is 0\.000001/)
})
