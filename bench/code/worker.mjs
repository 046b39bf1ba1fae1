// One sample: node --expose-gc worker.mjs WORKLOAD LANE COUNT, in an empty directory.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { AgentRuntime, LocalHand, loadModule, loadSandboxModule, RemoteExecutor } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { encodeReply } from 'cairn-agent/testing'
import { MODELS, ORIGIN, TOOL } from '../agent/settings.mjs'
import { report, timed } from '../harness/lane.mjs'

const [workload, lane, count] = process.argv.slice(2)
const PER_TURN = Number(count)
const TURNS = 1000 / PER_TURN
const TOKEN = crypto.randomUUID()

const times = (make) => Array.from({ length: PER_TURN }, (_, index) => make(index))
const exec = (raw) => ({ calls: [{ name: 'exec', raw }] })
const loop = (body) => exec(`for (let i = 0; i < ${PER_TURN}; i++) { ${body} }`)

/** The replies of a turn before its last, and the tool whose completed results are counted. */
const WORKLOADS = {
  step: [times((key) => ({ calls: [{ name: TOOL.name, input: { key: `${key}` } }] })), TOOL.name],
  cell: [times(() => exec(';')), 'exec'],
  nested: [[loop(`await tools.${TOOL.name}({ key: String(i) })`)], TOOL.name],
  spawn: [
    [
      loop(`const { agent_id } = await tools.spawn_agent({ task: 'Say done.' })
        const { agents } = await tools.wait_agent({ agent_ids: [agent_id] })
        if (agents[0].message !== 'Done.') throw agents`),
      ...times(() => ({ text: 'Done.' })),
    ],
    'wait_agent',
  ],
}
const [replies, counted] = WORKLOADS[workload]

let hand
let url
if (lane === 'loopback') {
  const program = fileURLToPath(new URL('../../build/cairn', import.meta.url))
  const stdio = ['ignore', 'pipe', 'ignore']
  hand = spawn(program, ['hand', '--listen', '0'], { env: { CAIRN_TOKEN: TOKEN }, stdio })
  process.on('exit', () => hand.kill())
  url = String(await once(hand.stdout, 'data')).trim()
}

function handCpuMs() {
  const tasks = hand ? readdirSync(`/proc/${hand.pid}/task`) : []
  const read = (task) => readFileSync(`/proc/${hand.pid}/task/${task}/schedstat`, 'utf8')
  return tasks.reduce((sum, task) => sum + Number.parseInt(read(task), 10) / 1e6, 0)
}

async function makeRemote() {
  if (lane === 'local') return new LocalHand(await loadSandboxModule())
  if (lane === 'direct') return undefined
  const open = async () => {
    const socket = new WebSocket(url, ['bearer', TOKEN])
    await new Promise((resolve) => socket.addEventListener('open', resolve))
    return socket
  }
  return RemoteExecutor.connect(open, { max_frame_bytes: 1 << 20, timeout_ms: 10_000 })
}

/** Opens a session, and gives a function that runs and checks its one turn. */
async function prepare(name) {
  const responses = [...replies, { text: 'Done.' }].map((reply, index) =>
    encodeReply('claude', reply, { model: MODELS.claude, seed: `${index}x` }),
  )
  const dispatch = async () => {
    const body = ReadableStream.from(responses.shift())
    return new Response(body, { headers: { 'content-type': 'text/event-stream' } })
  }
  const results = []
  const published = (events) => {
    for (const { event } of events) if (event.type === 'tool.result') results.push(event)
  }
  const sql = new NodeSql(`${name}.db`, { sync: false })
  const runtime = await AgentRuntime.instantiate(await loadModule(), sql, { published })
  await runtime.open(
    {
      scope: name,
      endpoint: `${ORIGIN}/v1/messages`,
      model: MODELS.claude,
      tools: [TOOL],
      code_mode: lane === 'local',
      remote: lane === 'loopback',
      subagents: workload === 'spawn',
      limits: { subagents: PER_TURN },
    },
    {
      dispatch,
      tools: { call: async (_, { key }) => `value of ${key}` },
      remote: await makeRemote(),
    },
  )
  return async () => {
    await runtime.submit(name, { request_id: 'only', prompt: 'Go.' })
    assert.equal((await runtime.drive()).finished.report.ok.message, 'Done.')
    assert.ok(results.every(({ status }) => status === 'completed'))
    assert.equal(results.filter(({ tool }) => tool === counted).length, PER_TURN)
  }
}

const turns = []
for (let index = 0; index < 2 * TURNS; index++) turns.push(await prepare(`s${index}`))
// Compiling the interpreter is a cost of the process and not of a call, so every lane warms up.
for (const turn of turns.splice(TURNS)) await turn()
const before = handCpuMs()
const own = await timed(async () => {
  for (const turn of turns) await turn()
})
report({ value: (own + handCpuMs() - before) / (TURNS * PER_TURN) })
