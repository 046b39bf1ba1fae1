// Python and Node on the same database, at the same time.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { test } from 'node:test'
import { finishedTurns } from '../storage/support.mjs'
import { openShop } from './support.mjs'

test('two Python processes and Node make one file, and write to it at once', async (t) => {
  const shop = await openShop(t)
  const workers = await Promise.all(['Python', 'Python', 'Node'].map((host) => shop.start(host)))
  const TURNS = 25
  async function work(worker, session) {
    for (let turn = 0; turn < TURNS; turn++)
      assert.equal(await worker.ask(session, 'pay'), 'pay done')
  }
  await Promise.all(
    workers.flatMap((worker, at) => [work(worker, `own-${at}`), work(worker, 'common')]),
  )
  for (const worker of workers) assert.deepEqual(worker.printed('reported'), [])
  await Promise.all(workers.map((worker) => worker.kill()))
  assert.equal((await finishedTurns(shop)).length, 6 * TURNS)
  assert.equal(shop.runs().length, 6 * TURNS)
  assert.equal(new Set(shop.runs().map(({ call_id }) => call_id)).size, 6 * TURNS)
})

test('what Python removes or prunes is in none of its files once it has closed', async (t) => {
  const shop = await openShop(t)
  const stored = () =>
    readdirSync(shop.home, { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ name }) => readFileSync(`${shop.home}/${name}`, 'latin1'))
      .join()
  const python = await shop.start('Python')
  await python.ask('pruned', 'Old secret. '.repeat(10_000))
  await python.ask('removed', 'New secret. '.repeat(20))
  assert.match(stored(), /Old secret.*New secret/s)
  assert.equal(await python.call('removed', 'remove'), true)
  assert.equal(await python.agent('prune'), 1)
  await python.ask('kept', 'Ordinary.')
  await python.close()
  assert.match(stored(), /Ordinary/)
  assert.ok(!stored().includes('secret'))
})
