import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { storage } from '../support/storage.mjs'
import { httpScenarios } from './scenarios.mjs'

async function start(t, env) {
  let child
  const kill = () => child.kill('SIGKILL') && once(child, 'exit')
  t.after(kill)
  const database = await storage.address(t)
  const launch = async () => {
    child = fork(new URL('node-host.mjs', import.meta.url), [database], { env, execArgv: [] })
    const [url] = await Promise.race([once(child, 'message'), once(child, 'exit')])
    assert.equal(typeof url, 'string', 'the host did not start')
    host.url = url
  }
  const host = { restart: () => kill().then(launch) }
  await launch()
  return host
}

httpScenarios({ start, sockets: true, lists: true })
