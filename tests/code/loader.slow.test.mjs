// Cells in Dynamic Workers, on workerd.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bundleWorker, startWorkerd } from '../cloudflare/workerd.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { printed } from './support.mjs'

const modules = await bundleWorker(new URL('workers/loader.mjs', import.meta.url))

async function crowd(t, prompt) {
  let workerd
  t.after(() => workerd?.stop())
  const options = { objects: { PROBES: 'Crowd' }, workerLoaders: { LOADER: {} } }
  workerd = await startWorkerd(modules, { folder: temporaryFolder(t), ...options })
  const body = JSON.stringify({ method: 'crowd', argument: { prompt } })
  const response = await fetch(`${workerd.url}/crowd`, { method: 'POST', body })
  assert.ok(response.ok, workerd.logs.join('\n'))
  return (await response.json()).value
}

/** A script that has `count` subagents run `task`, and prints what each printed. */
const spawning = (count, task) => `
  const task = ${JSON.stringify(task)}
  const spawned = await Promise.all(Array.from({ length: ${count} }, () => tools.spawn_agent({ task })))
  for (const { agent_id } of spawned) {
    const { agents } = await tools.wait_agent({ agent_ids: [agent_id] })
    text(agents[0].message.replace('Script completed\\nOutput:\\n', '').trim())
  }`

const NAP = 'await new Promise((resolve) => setTimeout(resolve, 2000)); return tools.echo({ n: 1 })'

for (const [name, count, task] of [
  ['16 subagents queue for ten Workers', 16, NAP],
  ['cells that wait for queued ones give up their Workers', 11, spawning(1, NAP)],
]) {
  test(name, async (t) => {
    const { told, most, refused } = await crowd(t, spawning(count, task))
    assert.deepEqual(printed(told).split('\n'), Array(count).fill('{"n":1}'))
    assert.deepEqual({ most, refused }, { most: 10, refused: 0 })
  })
}

test('a cell in a Dynamic Worker has the globals that others have', async (t) => {
  const { told } = await crowd(
    t,
    `text((1589.59).toLocaleString('en-US', { style: 'currency', currency: 'USD' }))
    text(new URL('/a?b=1', 'https://example.com').searchParams.get('b'), btoa('a'))
    try { Buffer.from('a') } catch {}`,
  )
  assert.match(told, /^Script failed\nOutput:\n\$1,589.59\n1 YQ==\n.*Buffer is not available/s)
})
