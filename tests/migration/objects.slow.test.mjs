// The storage of Durable Objects that ran release 0.1.0, on workerd.
import { test } from 'node:test'
import { bundleWorker, startWorkerd } from '../cloudflare/workerd.mjs'
import { until } from '../http/client.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { assertGoesOn } from './checks.mjs'
import { readJson, restoreFolder } from './fixtures.mjs'
import { overHttp } from './reading.mjs'

test('objects open with the same events, and their alarms take up their turns', async (t) => {
  const { sessions, files } = readJson('objects.json')
  const modules = await bundleWorker(new URL('worker.mjs', import.meta.url))
  let workerd
  t.after(() => workerd?.stop())
  const folder = restoreFolder(temporaryFolder(t), files)
  const objects = { shop: 'Session', coder: 'CodeSession' }
  workerd = await startWorkerd(modules, { folder, objects })

  const runs = async () => (await fetch(`${workerd.url}/runs`)).json()
  for (const name of ['queued', 'subagents', 'cell'])
    await until(async () => (await runs()).some(({ session }) => session === name))
  for (const [name, stored] of Object.entries(sessions))
    await t.test(name, () => assertGoesOn(name, overHttp(workerd.url, name), stored, runs))
})
