// A cell of 500 calls, killed again and again with SIGKILL.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { until } from '../http/client.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { serveModel, start } from './program.mjs'
import { printed, runToEnd } from './support.mjs'

const CALLS = 500
const GATED = 250

/** Five calls at once and then five in turn, over and over. `call` is the source of a function. */
const cell = (call) => `
  const call = ${call}
  const one = (n) => call(n).then((value) => value.trim(), (error) => error.status)
  const results = []
  while (results.length < ${CALLS}) {
    results.push(...(await Promise.all([0, 1, 2, 3, 4].map((i) => one(results.length + i)))))
    for (let i = 0; i < 5; i++) results.push(await one(results.length))
  }
  return results`

const effectsIn = (folder) => {
  const path = join(folder, 'effects')
  return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : []
}

/**
 * Kills each process that `launch` gives soon after a seeded call, until one finishes. Call n waits for the
 * file `go-${n / 20}`, so that a process cannot run far ahead while this one is short of time.
 */
async function killUntilDone(folder, launch) {
  const latest = () => Math.max(-1, ...effectsIn(folder).map(Number).filter(Number.isInteger))
  let seed = 2027
  for (let kills = 0; ; kills++) {
    seed = (seed * 48271) % 0x7fffffff
    const target = latest() + 1 + (seed % 60)
    for (let block = 0; block <= (target + 20) / 20; block++)
      writeFileSync(join(folder, `go-${block}`), '')
    const { child, ended } = launch(kills)
    await until(() => child.exitCode !== null || (target < CALLS - 20 && latest() >= target))
    if (child.exitCode === null) child.kill('SIGKILL')
    const { status, stdout, stderr } = await ended
    if (status === 0) return { kills, told: stdout }
    assert.ok(status === null || status === 3, stderr)
  }
}

function check(folder, { kills, told }) {
  const effects = effectsIn(folder).filter((line) => line !== 'asked')
  const results = JSON.parse(printed(told))
  assert.ok(kills >= 5)
  assert.equal(results.length, CALLS)
  assert.equal(new Set(effects).size, effects.length, 'a call ran twice')
  for (const [n, result] of results.entries()) {
    if (result !== 'unknown') assert.ok(result === `done ${n}` && effects.includes(`${n}`), result)
  }
  assert.ok(results.filter((result) => result === 'unknown').length <= 5 * kills)
}

test('in Node', async (t) => {
  const code = cell(`(n) => (n === ${GATED} ? tools.gated : tools.count)({ n })`)
  const { url, mock } = await serveModel(t, runToEnd(code))
  const folder = temporaryFolder(t)
  const script = fileURLToPath(new URL('killed.mjs', import.meta.url))
  const outcome = await killUntilDone(folder, () => {
    const child = spawn(process.execPath, [script, url], { cwd: folder })
    const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)])
    return {
      child,
      ended: ended.then(([[status], stdout, stderr]) => ({ status, stdout, stderr })),
    }
  })
  check(folder, outcome)
  assert.ok(effectsIn(folder).includes('asked'))
  assert.deepEqual(mock.rejections, [])
})

test('natively', async (t) => {
  const code = cell(`(n) => tools.bash({ command: 'n=' + n +
    '; until [ -e go-$((n / 20)) ]; do [ -e cairn.db ] || exit; sleep 0.01; done' +
    '; echo $n >> effects; echo done $n' })`)
  const { env, mock } = await serveModel(t, runToEnd(code))
  const folder = temporaryFolder(t)
  const cairn = (...args) => start(t, [...args, '--db', 'cairn.db'], { folder, env })
  const config = ['--code-mode', '--config', '{"limits":{"recoveries":1000}}']
  let waits = 0
  const outcome = await killUntilDone(folder, (round) => {
    if (round === 0) return cairn('run', '--yes', ...config, 'Go.')
    if (round !== 4) return cairn('resume', '--yes')
    // Without --yes its next call waits for an approval, which the round after gives.
    const asking = cairn('resume')
    asking.ended.then(({ status }) => {
      waits += status === 3
    })
    return asking
  })
  check(folder, outcome)
  assert.equal(waits, 1)
  assert.deepEqual(mock.rejections, [])
})
