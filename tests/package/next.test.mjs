// The app in next/, on the packed tarball and with no configuration of Next.js.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { until } from '../http/client.mjs'
import { freePort } from '../support/port.mjs'
import { installLocked, installTarball, makeProject, node } from './support.mjs'

const NEXT = 'node_modules/next/dist/bin/next'
const HOSTS = ['node', 'workflow']

const cwd = makeProject(after)
await installLocked(cwd, 'next')
await installTarball(cwd)

function start(t, args, env) {
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] })
  const kill = () => child.kill('SIGKILL') && once(child, 'exit')
  t.after(kill)
  return { kill, printed: once(child.stdout.resume(), 'data') }
}

/** Each host is killed while it waits for the model. */
async function leaveTurns(t, mock, env) {
  mock.script(() => ({ text: ['Let me ', gate()] }))
  const script = (host) => `
    import { agent } from './lib/${host}.js'
    await agent.session('ada').send('Pay.', { request_id: 'turn' })
    console.log('stored')`
  const hosts = HOSTS.map((host) => start(t, ['--input-type=module', '--eval', script(host)], env))
  await Promise.all([mock.received(HOSTS.length), ...hosts.map(({ printed }) => printed)])
  await Promise.all(hosts.map(({ kill }) => kill()))
}

for (const bundler of ['--webpack', '--turbopack']) {
  test(`next build ${bundler} drives nothing, and its server finishes turns in cells`, async (t) => {
    for (const path of ['.next', '.workflow-data', 'payments.txt']) {
      rmSync(join(cwd, path), { recursive: true, force: true })
    }
    for (const suffix of ['', '-wal', '-shm'])
      rmSync(join(cwd, `agent.db${suffix}`), { force: true })
    const mock = scriptedModel([])
    const provider = await serve(mock)
    t.after(provider.close)
    const env = {
      ...provider.env,
      AI_GATEWAY_BASE_URL: provider.url,
      AI_GATEWAY_API_KEY: 'gateway-key',
      NEXT_TELEMETRY_DISABLED: '1',
      PATH: process.env.PATH,
    }
    await leaveTurns(t, mock, env)

    // It computes for long enough to be moved to a thread.
    const code = 'for (let n = 0; n < 1e7; n++);\ntext(await tools.pay({}))'
    const cell = { name: 'exec', input: { code } }
    mock.script(({ newResults: [result] }) => result?.text ?? { calls: [cell] })
    const asked = mock.requests.length
    await node(cwd, [NEXT, 'build', bundler], env)
    assert.deepEqual([mock.requests.length, existsSync(join(cwd, 'payments.txt'))], [asked, false])

    // A build that is deployed leaves the package's folder behind.
    const installed = join(cwd, 'node_modules/cairn-agent')
    renameSync(installed, `${installed}-away`)
    t.after(() => renameSync(`${installed}-away`, installed))
    const port = await freePort()
    start(t, [NEXT, 'start', '--hostname', '127.0.0.1', '--port', port], env)
    for (const host of HOSTS) {
      const report = await until(async () => {
        const url = `http://127.0.0.1:${port}/${host}/sessions/ada/turns/turn`
        const response = await fetch(url).catch(() => undefined)
        assert.ok(response?.ok ?? true, `${host} answered ${response?.status}`)
        return response?.status === 200 && response.json()
      })
      assert.match(report.ok.message, /^Script completed.*paid/s)
    }
    assert.equal(readFileSync(join(cwd, 'payments.txt'), 'utf8'), 'paid\n'.repeat(HOSTS.length))
    const page = await fetch(`http://127.0.0.1:${port}/node/inspector/`)
    const [, script] = (await page.text()).match(/<script.* src="(.*)"/)
    assert.match(await (await fetch(new URL(script, page.url))).text(), /hashchange/)
  })
}
