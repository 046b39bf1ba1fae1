// Real SIGKILLs at random moments. KILLS sets how many each host gets, and SEED varies the moments.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { AgentRuntime, loadModule } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { PROVIDERS } from 'cairn-agent/testing'
import { bash, jsonLines, KEY, setUp } from '../program/support.mjs'
import { PYTHON } from '../python/support.mjs'
import { assertNothingLost, assertNothingRepeated, readLog } from './checks.mjs'

const KILLS_PER_DATABASE = 20
const NODE_HOST = fileURLToPath(new URL('host.mjs', import.meta.url))
const PYTHON_HOST = fileURLToPath(new URL('host.py', import.meta.url))

let dice = Number(process.env.SEED ?? 1)
function roll(sides) {
  dice = (Math.imul(dice, 1664525) + 1013904223) >>> 0
  return Math.floor((dice / 2 ** 32) * sides)
}

const hosts = {
  'the program': {
    kills: 140,
    call: (token) => bash(`echo ${token} >> effects; sleep 0.005`),
    start({ start }, provider, prompt) {
      const options = ['--yes', '--json', '--session', 'work', '--provider', provider]
      const model = provider === 'chat' ? ['--model', 'mock'] : []
      return start([prompt ? 'run' : 'resume', ...options, ...model, ...(prompt ? [prompt] : [])])
    },
  },
  Node: {
    kills: 60,
    call: (token) => ({ name: 'pay', input: { token } }),
    start({ start, db, server }, provider, prompt = '') {
      const config = JSON.stringify(server.config(provider))
      return start([NODE_HOST, db, config, KEY, prompt], { command: process.execPath })
    },
  },
  Python: {
    kills: 40,
    call: (token) => ({ name: 'pay', input: { token } }),
    start: ({ start, db }, provider, prompt = '') =>
      start([PYTHON_HOST, db, provider, prompt], { command: PYTHON }),
    /** Its imports take longer than a turn, so its life is counted from their end. */
    born: (child) => once(child.stdout, 'data'),
  },
}

/** Two rounds of two calls, each with a token that no other call has, and then an answer. */
const scriptFor = (host) => (request) => ({
  text: ['One ', 'stone ', 'on ', 'another.'],
  pace: 1,
  calls: request.step < 2 ? ['a', 'b'].map((call) => host.call(`t${request.index}${call}`)) : [],
})

/** Some die as they start. Counting the rest from their output spreads them under any load. */
function killAtRandom(child) {
  const kill = (within) => setTimeout(() => child.kill('SIGKILL'), roll(within))
  if (roll(8) === 0) return kill(120)
  let chunks = 1 + roll(10)
  child.stdout.on('data', () => --chunks === 0 && kill(10))
}

async function storedLog(db) {
  const sql = new NodeSql(db)
  const runtime = await AgentRuntime.instantiate(await loadModule(), sql, {})
  const log = await readLog((...page) => runtime.page('work', ...page))
  await runtime.dispose()
  sql.close()
  return log
}

/** Kills one session's process so many times, lets it finish, and gives its log. */
async function torment(t, host, provider, kills, moments) {
  const world = await setUp(t, scriptFor(host))
  const printed = []
  async function live(prompt, dies) {
    const child = host.start(world, provider, prompt)
    await Promise.race([host.born?.(child), child.ended])
    if (dies) killAtRandom(child)
    const { status, signal, stdout, stderr } = await child.ended
    const lines = jsonLines(stdout.slice(0, stdout.lastIndexOf('\n') + 1))
    printed.push(...lines)
    const moment = lines.findLast(({ event }) => event)?.event.type ?? 'the start'
    if (signal) moments[moment] = (moments[moment] ?? 0) + 1
    // The program exits with 1 if a turn has used up its recoveries.
    assert.ok(signal === 'SIGKILL' || status === 0 || /recoveries/.test(stdout + stderr), stderr)
    return signal === 'SIGKILL'
  }

  const count = (type) => printed.filter(({ event }) => event?.type === type).length
  for (let lives = 0, killed = 0; killed < kills; lives++) {
    const resumes = count('queued') > count('result') && roll(3) > 0
    if (await live(resumes ? undefined : `prompt-${lives}`, true)) killed++
  }
  await live('last', false)

  const log = await storedLog(world.db)
  assertNothingLost(log, printed)
  assertNothingRepeated(log, world.read('effects').trim().split('\n'))
  assert.equal(log.at(-1).event.status, 'completed')
  assert.deepEqual(world.mock.rejections, [])
  const database = new DatabaseSync(world.db)
  assert.equal(database.prepare('PRAGMA integrity_check').get().integrity_check, 'ok')
  database.close()
  return log
}

for (const [name, host] of Object.entries(hosts)) {
  const total = Number(process.env.KILLS ?? host.kills)
  test(`${total} kills of ${name} lose nothing and repeat nothing`, async (t) => {
    const events = []
    const moments = {}
    for (let round = 0; round * KILLS_PER_DATABASE < total; round++) {
      const kills = Math.min(KILLS_PER_DATABASE, total - round * KILLS_PER_DATABASE)
      const log = await torment(t, host, PROVIDERS[round % PROVIDERS.length], kills, moments)
      events.push(...log.map(({ event }) => event))
    }
    const turns = events.filter(({ type }) => type === 'result').length
    const inTools = events.filter(({ status }) => status === 'unknown').length
    const inReplies = events.filter(({ type }) => type === 'attempt.retracted').length
    t.diagnostic(`${turns} turns, ${inTools} calls and ${inReplies} replies cut short`)
    t.diagnostic(`kills by the last event before them: ${JSON.stringify(moments)}`)
    assert.ok(inTools > 0 && inReplies > 0, 'the kills missed the moments that matter')
  })
}
