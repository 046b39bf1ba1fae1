// Reading a conversation, and the list of approvals. The workloads are in ../history/worker.mjs.
import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const script = new URL('../history/worker.mjs', import.meta.url)
const manyWorker = new URL('../many/worker.mjs', import.meta.url)
const FOLDER = fileURLToPath(new URL('../../build/bench/history/', import.meta.url))

const ROWS = [
  { id: 'messages-all', title: '`messages()` on a session of 2,000 turns', lanes: ['long'] },
  {
    id: 'messages-last',
    title: 'Its last 20 turns, beside a session of 20',
    target: { ratio: 1.25, against: 'short' },
    lanes: ['short', 'long'],
  },
  {
    id: 'approvals',
    title: '100 of 10,000 approvals among 100,000 sessions, beside a database of 100',
    target: { ratio: 1.25, against: 'few' },
    lanes: ['few', 'first-page', 'last-page'],
  },
]

function fill(worker, ...args) {
  execFileSync(process.execPath, ['--no-warnings', fileURLToPath(worker), 'fill', ...args])
}

export default async function historySuite(bench) {
  rmSync(FOLDER, { recursive: true, force: true })
  mkdirSync(FOLDER, { recursive: true })
  if (bench.wantsRow('messages-all') || bench.wantsRow('messages-last'))
    fill(script, 'cairn', FOLDER)
  if (bench.wantsRow('approvals')) {
    fill(manyWorker, 'cairn', `${FOLDER}stored.db`)
    fill(manyWorker, 'few', `${FOLDER}few.db`)
  }
  for (const { lanes, ...row } of ROWS) {
    await bench.row({
      ...row,
      unit: 'CPU ms',
      lanes: lanes.map((name) => ({
        name,
        role: name === row.target?.against ? 'peer' : 'cairn',
        script,
        args: [row.id, name, FOLDER],
      })),
    })
  }
  rmSync(FOLDER, { recursive: true, force: true })
}
