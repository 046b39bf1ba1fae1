// Many sessions on one agent, as a server has them. The workloads are in ../many/worker.mjs.
import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const script = new URL('../many/worker.mjs', import.meta.url)
const FOLDER = fileURLToPath(new URL('../../build/bench/stored/', import.meta.url))
const STORED = `${FOLDER}stored.db`
const ROLES = { floor: 'floor', cairn: 'cairn' }

const ROWS = [
  {
    id: 'crowd',
    title: '500 replies at once, 50 deltas a second each',
    unit: 'CPU ms',
    target: { ratio: 0.5, aboveFloor: true },
    lanes: ['floor', 'sdk', 'cairn'],
  },
  {
    id: 'rss-asking',
    title: 'RSS for each of 3,000 sessions with a request out',
    unit: 'KiB',
    target: { value: 40 },
  },
  {
    id: 'rss-open',
    title: 'RSS for each of 500 open sessions of ten turns',
    unit: 'KiB',
    target: { ratio: 1 },
    lanes: ['sdk', 'cairn'],
    // Left to grow, V8's young heap adds some 90 MB to either lane, whatever the sessions hold.
    flags: ['--max-semi-space-size=2'],
    rounds: 3,
  },
  {
    id: 'start-stored',
    title: 'A start with 100,000 stored sessions, 10,000 of them waiting',
    unit: 'CPU ms',
    target: { ratio: 2, against: 'empty' },
    lanes: ['empty', 'cairn'],
  },
  {
    id: 'peak-result',
    title: 'Module memory for a 15 MB result',
    unit: 'times its size',
    target: { value: 3 },
    rounds: 3,
  },
  {
    id: 'bystander',
    title: 'A second process with 2,000 quiet streams, while the first drives 500 sessions',
    unit: '% of a core',
    rounds: 1,
  },
]

export default async function manySuite(bench) {
  if (bench.wantsRow('start-stored')) {
    rmSync(FOLDER, { recursive: true, force: true })
    mkdirSync(FOLDER, { recursive: true })
    execFileSync(process.execPath, [
      '--no-warnings',
      fileURLToPath(script),
      'fill',
      'cairn',
      STORED,
    ])
  }
  for (const { lanes = ['cairn'], flags, ...row } of ROWS) {
    await bench.row({
      ...row,
      lanes: lanes.map((name) => ({
        name,
        role: ROLES[name] ?? 'peer',
        script,
        flags,
        args: [row.id, name, STORED],
      })),
    })
  }
  rmSync(FOLDER, { recursive: true, force: true })
}
