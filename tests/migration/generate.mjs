// Usage: generate.mjs CHECKOUT
//
// Makes the fixtures with a built checkout of release 0.1.0 (commit 7869d30). Run it on Node 24.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { createWorld } from '@workflow/world-local'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { bundleWorker, startWorkerd } from '../cloudflare/workerd.mjs'
import { AGENTS, agentOf, appSettings, imageOf, SESSIONS, script, setClockBack } from './app.mjs'
import { dumpDatabase, dumpFolder, toLines, writeFixture } from './fixtures.mjs'
import { eventsOnce, ofType, onRuntime, overHttp, readLog } from './reading.mjs'

const IN_OBJECTS = ['compacted', 'image', 'approval', 'unsafe', 'queued', 'subagents', 'cell']
const IN_WORKFLOW = ['compacted', 'approval', 'unsafe', 'queued', 'cell']
/** These have moved to a second run. */
const RUN_EVENTS = { compacted: 16, unsafe: 10 }
/** Time for the writes that follow an event. */
const SETTLE_MS = 700

if (process.argv.length !== 3) throw new Error('usage: generate.mjs CHECKOUT')
const checkout = resolve(process.argv[2])
const load = (path) => import(pathToFileURL(join(checkout, 'dist', path)))
const { AgentRuntime, createAgent, loadModule } = await load('index.js')
const { NodeSql } = await load('node/index.js')
const { cairnHarness, durableAgent } = await load('vercel/index.js')
const scratch = mkdtempSync(join(tmpdir(), 'cairn-'))

async function mapValues(names, make) {
  const values = {}
  for (const name of names) values[name] = await make(name)
  return values
}

/** Leaves the session finished, or waiting where it is to be killed. */
async function play(session, name) {
  const { turns, killed, behind } = SESSIONS[name]
  for (const [index, prompt] of turns.entries()) {
    await session.submit({ request_id: `turn-${index}`, ...(prompt.compact ? prompt : { prompt }) })
    await eventsOnce(session, (index === turns.length - 1 && killed) || { result: index + 1 })
  }
  if (behind) await session.submit({ request_id: 'behind', prompt: behind })
  if (killed) await sleep(SETTLE_MS)
  return readLog(session)
}

async function playProgram(db) {
  const server = await serve(scriptedModel((request) => script(request)))
  const env = { PATH: process.env.PATH, HOME: scratch, ...server.env }
  // The workspace is stored, and this one is on every machine.
  const run = (name, ...args) =>
    spawn(join(checkout, 'build/cairn'), ['run', '--db', db, '--json', '-s', name, ...args], {
      cwd: '/usr',
      env,
      stdio: ['ignore', 'pipe', 'ignore'],
    })
  await once(run('program-finished', '--yes', 'List the files.'), 'exit')
  await once(run('program-approval', 'List the files.'), 'exit')
  const child = run('program-killed', '--yes', 'Sleep.')
  const exited = once(child, 'exit')
  child.stdout.on('data', (lines) => {
    if (lines.includes('tool.call')) setTimeout(() => child.kill('SIGKILL'), SETTLE_MS)
  })
  await exited
  await server.close()
}

async function makeDatabase() {
  const path = join(scratch, 'agent.db')
  const file = new NodeSql(path)
  await playProgram(path)

  let sent = []
  const sql = {
    lock: (scope) => file.lock(scope),
    transaction(kind, operation, statements) {
      sent.push(statements)
      return file.transaction(kind, operation, statements)
    },
  }
  const runtime = await AgentRuntime.instantiate(await loadModule(), sql)
  await runtime.scopes()
  const start = sent.slice(0, -1)

  const hold = gate()
  const apps = await mapValues(Object.keys(AGENTS), async (name) => {
    const { mock, settings } = appSettings(name, { hold })
    return { mock, agent: await createAgent({ ...settings, sql }) }
  })
  const sessionOf = (name) => apps[agentOf(name)].agent.session(name)
  await mapValues(Object.keys(SESSIONS), (name) => play(sessionOf(name), name))
  await runtime.fork('finished', 'removed')
  await runtime.fork('compacted', 'forked', 'turn-1')
  await runtime.remove('removed')

  writeFixture('database.sql', dumpDatabase(path))
  const scopes = await runtime.scopes()
  const names = scopes.map(({ scope }) => scope)
  const sessions = await mapValues(names, async (name) => {
    const log = await readLog(onRuntime(runtime, name))
    const ids = ofType(log.events, 'queued').map(({ request_id }) => request_id)
    return { ...log, turns: await Promise.all(ids.map((id) => runtime.turn(name, id))) }
  })
  const exports = await mapValues(names, async (name) => {
    let lines = ''
    for (let page = { has_more: true }; page.has_more; lines += page.lines) {
      page = await runtime.export(name, page.next_cursor)
    }
    return lines
  })
  writeFixture('exports.json', toLines(exports, 1))

  // What this release does next, with nothing in its way.
  for (const name of ['finished', 'compacted', 'image', 'forked']) {
    await (await sessionOf(name).send('Again.')).text()
    sessions[name].next_request = apps.shop.mock.last.body.messages
  }
  const writesOf = async (action) => {
    sent = []
    await action()
    return sent.filter((statements) => statements.some(([text]) => !text.startsWith('SELECT')))
  }
  const [{ call_id }] = sessions.approval.turns[0].approvals
  const actions = {
    'a new session': () => runtime.submit('new', { request_id: 'new', prompt: 'Hello.' }),
    'a prompt': () => runtime.submit('safe', { request_id: 'new', prompt: 'Hello.' }),
    'an approval': () => runtime.approve('approval', call_id, { approved: true }),
    'a fork': () => runtime.fork('unsafe', 'copy'),
    'a removal': () => runtime.remove('program-finished'),
    'the result of a tool': async () => {
      hold.release()
      await sleep(SETTLE_MS)
      sent = sent.filter((each) => /tool\.result.*turn-1.*"pay"/.test(each.join()))
    },
  }
  const writes = await mapValues(Object.keys(actions), (name) => writesOf(actions[name]))
  writeFixture('database.json', toLines({ scopes, sessions }, 4))
  writeFixture('statements.json', toLines({ start, writes }, 4))
  await Promise.all(Object.values(apps).map(({ agent }) => agent.close()))
}

/** The session `safe` again, with commits of 10 MB. */
async function makeLargeCommits() {
  const path = join(scratch, 'large.db')
  const { settings } = appSettings('shop', { hold: gate() })
  const agent = await createAgent({ ...settings, sql: new NodeSql(path) })
  const images = [75_000, 76_000, 77_000].map(imageOf)
  await agent.session('safe').send([...images, { type: 'text', text: SESSIONS.safe.turns[0] }])
  await eventsOnce(agent.session('safe'), SESSIONS.safe.killed)
  writeFixture('large-commits.sql', dumpDatabase(path))
  writeFixture('large-commits.json', toLines(await readLog(agent.session('safe')), 2))
  await agent.close()
}

async function makeObjects() {
  const alias = { 'cairn-agent/cloudflare': join(checkout, 'dist/cloudflare/index.js') }
  const modules = await bundleWorker(join(import.meta.dirname, 'worker.mjs'), alias)
  for (const module of modules.filter(({ type }) => type === 'CompiledWasm'))
    module.contents = readFileSync(join(checkout, 'dist', module.path))

  const folder = join(scratch, 'objects')
  const objects = { shop: 'Session', coder: 'CodeSession' }
  const workerd = await startWorkerd(modules, { folder, objects, bindings: { GENERATING: true } })
  const sessions = await mapValues(IN_OBJECTS, (name) => play(overHttp(workerd.url, name), name))
  await workerd.kill()
  // workerd has set the alarms by the real clock, in nanoseconds.
  const text = toLines({ sessions, files: dumpFolder(folder) }, 2)
  writeFixture('objects.json', text.replace(/\b\d{13}000000\b/g, `${Date.now()}000000`))
}

async function makeWorkflow() {
  const runs = await mapValues(IN_WORKFLOW, async (name) => {
    const dataDir = join(scratch, `workflow-${name}`)
    const world = createWorld({ dataDir, recoverActiveRuns: false })
    const { name: agentName, ...settings } = appSettings(agentOf(name), { hold: gate() }).settings
    const harness = cairnHarness(settings)
    const agent = durableAgent({ name: agentName, harness, world, run_events: RUN_EVENTS[name] })
    const log = await play(agent.session(name), name)
    await sleep(SETTLE_MS)
    const files = dumpFolder(dataDir)
    await agent.close()
    await world.close()
    for (const path of Object.keys(files).filter((path) => path.endsWith('.json')))
      files[path] &&= JSON.stringify(JSON.parse(files[path]))
    return { ...log, files }
  })
  writeFixture('workflow.json', toLines(runs, 3))
}

try {
  setClockBack()
  await makeDatabase()
  await makeLargeCommits()
  await makeObjects()
  await makeWorkflow()
} finally {
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 })
}
process.exit()
