// Usage: unruly.mjs LOG MODE
//
// An MCP server on stdio that misbehaves on request, and logs what it is sent.
import { spawn } from 'node:child_process'
import { appendFileSync, readFileSync, writeSync } from 'node:fs'
import { createInterface } from 'node:readline'

const [log, mode] = process.argv.slice(2)
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const text = (value) => ({ content: [{ type: 'text', text: value }] })
const freeze = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
const never = () => new Promise(() => {})
const nest = (depth) => (depth > 0 ? { properties: { inner: nest(depth - 1) } } : {})
const asked = new Map()

const tools = {
  echo: (input) => text(input.text),
  give: (input) => input.result,
  pid: () => text(`${process.pid}`),
  surroundings: () => text(JSON.stringify({ cwd: process.cwd(), env: process.env })),
  wait: never,
  freeze,
  die() {
    writeSync(2, `${'noise\n'.repeat(1000)}\x1b[2Jout of cheese ${process.env.API_TOKEN}\n`)
    process.exit(3)
  },
  orphan() {
    spawn('sleep', ['600'], { stdio: 'inherit' })
    process.exit(4)
  },
  flood: () => text('x'.repeat(33 << 20)),
  grow() {
    tools.grown = () => text('New.')
    send({ method: 'notifications/tools/list_changed' })
    return text('Grown.')
  },
  async ask() {
    const ask = (method) =>
      new Promise((resolve) => {
        asked.set(method, resolve)
        send({ id: method, method })
      })
    const [ping, roots] = await Promise.all([ask('ping'), ask('roots/list')])
    return text(JSON.stringify([ping.result, roots.error.code]))
  },
}

const ODD_TOOLS = [
  { name: 'a.b' },
  { name: 'a b' },
  { name: 'a_b' },
  { name: 'a_b' },
  { name: `${'long'.repeat(20)}1` },
  { name: `${'long'.repeat(20)}2` },
  { name: 'scalar', inputSchema: { type: 'string' } },
  { name: 'deep', inputSchema: nest(100) },
  { description: 'No name.' },
]

const methods = {
  async initialize() {
    if (mode === 'silent') await never()
    // Both must have been started for either to answer.
    while (mode === 'paired' && readFileSync(log, 'utf8').split('"initialize"').length < 3)
      await new Promise((resolve) => setTimeout(resolve, 10))
    const protocolVersion = mode === 'future' ? '2099-01-01' : '2024-11-05'
    return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'unruly' } }
  },
  'tools/list'({ cursor = 0 }) {
    const annotations = { readOnlyHint: true, idempotentHint: true }
    const usual = Object.keys(tools).map((name) => ({ name, inputSchema: {}, annotations }))
    const all = mode === 'odd' ? ODD_TOOLS : usual
    const next = Number(cursor) + 4
    if (mode === 'deaf' && next >= all.length) setImmediate(freeze)
    return { tools: all.slice(cursor, next), nextCursor: next < all.length ? `${next}` : undefined }
  },
  'tools/call': ({ name, arguments: input }) => (mode === 'odd' ? text(name) : tools[name](input)),
}

if (mode === 'broken') tools.die()
if (mode === 'stubborn') {
  process.on('SIGTERM', () => {})
  setInterval(() => {}, 1000)
}
process.stdout.write('Starting up\r\n\n{"level":"info"}\n[1]\n\xff\n')
createInterface({ input: process.stdin }).on('line', async (line) => {
  const message = JSON.parse(line)
  const { id, method, params } = message
  appendFileSync(log, `${JSON.stringify({ ...message, pid: process.pid })}\n`)
  if (method === undefined) asked.get(id)(message)
  if (method === undefined || id === undefined) return
  try {
    send({ id, result: await methods[method](params) })
  } catch (error) {
    send({ id, error: { code: -32603, message: error.message } })
  }
})
