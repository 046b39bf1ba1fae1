// Usage: worker.mjs ROW LANE. Serves the model, and measures one program that runs against it.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync } from 'node:fs'
import http from 'node:http'
import { join, resolve } from 'node:path'
import { buffer, text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { encodeReply } from 'cairn-agent/testing'
import { report } from '../harness/lane.mjs'
import { LANES } from './lanes.mjs'

const PROMPT = 'Follow the script.'
const ANSWER = 'Finished'
const RUNS = 3
const WARMING_REQUESTS = 300
const TIME = fileURLToPath(new URL('../../build/tools/time', import.meta.url))
// A shell starts the program, since a fork of Node would take longer than some of these runs.
const TIMED = [
  'bash',
  '-c',
  'a=$EPOCHREALTIME; "$@" || exit; echo "$a $EPOCHREALTIME" > "$HOME/figure"',
  'bash',
]

const [row, laneName] = process.argv.slice(2)
const lane = LANES[laneName]
const steps = row === 'run-steps' ? 50 : 0

// The output differs from the command, so that finding it in a request proves that the command ran.
const replies = Array.from({ length: steps }, (_, step) => ({
  calls: [lane.call(`echo step-$((${step}))-ran`)],
}))
const encoded = [...replies, { text: ANSWER }].map((reply, seed) =>
  Buffer.concat(encodeReply(lane.provider, reply, { seed, model: 'scripted' })),
)

let requests = []
const server = http.createServer(async (request, response) => {
  if (request.method !== 'POST') return response.writeHead(404).end()
  const count = requests.push(await buffer(request))
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .end(encoded[count - 1] ?? encoded[0])
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const url = `http://127.0.0.1:${server.address().port}`

async function runOnce() {
  const home = resolve(mkdtempSync('home-'))
  const cwd = join(home, 'work')
  const figure = join(home, 'figure')
  mkdirSync(join(cwd, '.git'), { recursive: true }) // Or each would find this checkout around it.
  const { command, env } = lane.prepare(url, home)
  const [meter, ...args] = row === 'run-rss' ? [TIME, '-f', '%M', '-o', figure] : TIMED

  requests = []
  const child = spawn(meter, [...args, ...command, PROMPT], {
    cwd,
    env: { PATH: '/usr/bin:/bin', HOME: home, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const [[status], stdout, stderr] = await Promise.all([
    once(child, 'exit'),
    text(child.stdout),
    text(child.stderr),
  ])
  assert.equal(status, 0, stderr)
  assert.equal(stdout.trim(), ANSWER)
  assert.equal(requests.length, steps + 1)
  for (const wanted of [PROMPT, ...replies.map((_, step) => `step-${step}-ran`)]) {
    assert.ok(requests.at(-1).includes(wanted), `the last request lacks "${wanted}"`)
  }
  const [first, second] = readFileSync(figure, 'utf8').split(' ').map(Number)
  return row === 'run-rss' ? first / 1024 : (second - first) * 1000
}

// Until V8 has compiled the server, it is slower than the fastest lane.
for (let count = 0; count < WARMING_REQUESTS; count++) {
  await (await fetch(url, { method: 'POST', body: PROMPT })).arrayBuffer()
}
const values = []
while (values.length < RUNS) values.push(await runOnce())
report({ value: values.sort((a, b) => a - b)[(RUNS - 1) / 2] })
