import { fork } from 'node:child_process'
import { once } from 'node:events'
import { describe } from 'node:test'
import { httpScenarios } from '../http/scenarios.mjs'
import { temporaryFolder } from '../support/session.mjs'

async function start(t, { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, ...rest }, durability) {
  let child
  const kill = () => child.kill('SIGKILL') && once(child, 'exit')
  t.after(kill)
  const env = {
    ...rest,
    AI_GATEWAY_API_KEY: ANTHROPIC_API_KEY,
    AI_GATEWAY_BASE_URL: ANTHROPIC_BASE_URL,
    WORKFLOW_LOCAL_DATA_DIR: temporaryFolder(t),
  }
  const launch = async () => {
    child = fork(new URL('host.mjs', import.meta.url), [durability], { env, execArgv: [] })
    host.url = (await once(child, 'message'))[0]
  }
  const host = { restart: () => kill().then(launch) }
  await launch()
  return host
}

describe('on the local Workflow world', { concurrency: true }, () => {
  for (const durability of ['on', 'strict']) {
    describe(durability, () => httpScenarios({ start: (t, env) => start(t, env, durability) }))
  }
})
