// `cairn run` beside two other terminal agents. The workloads are in ../program/worker.mjs.
import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'

const WORKER = fileURLToPath(new URL('../program/worker.mjs', import.meta.url))
// A network namespace with only loopback, so that no program waits on, or talks to, anything else.
const ISOLATED = [
  '--map-root-user',
  '--net',
  'sh',
  '-c',
  'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"',
  'sh',
]

const LANES = [
  { name: 'codex', role: 'peer' },
  { name: 'pi', role: 'peer' },
  { name: 'cairn', role: 'cairn' },
]

const ROWS = [
  {
    id: 'run-word',
    title: '`cairn run`: a one-word reply',
    unit: 'wall ms',
    target: { ratio: 0.1 },
  },
  { id: 'run-rss', title: 'Its peak RSS', unit: 'MiB', target: { ratio: 0.1 } },
  {
    id: 'run-steps',
    title: '50 `echo` steps in one turn',
    unit: 'wall ms',
    target: { ratio: 0.25 },
  },
]

async function measure(row, lane, cwd) {
  const command = [...ISOLATED, process.execPath, WORKER, row, lane]
  return JSON.parse(
    (await promisify(execFile)('unshare', command, { cwd, timeout: 300_000 })).stdout,
  )
}

export default async function programSuite(bench) {
  for (const row of ROWS) {
    const lanes = LANES.map((lane) => ({
      ...lane,
      measure: (directory) => measure(row.id, lane.name, directory),
    }))
    await bench.row({ ...row, lanes })
  }
}
