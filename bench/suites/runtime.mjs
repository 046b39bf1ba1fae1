// Costs of the runtime that have no peer, and the module's size and speed by optimisation level.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'

const ROOT = fileURLToPath(new URL('../../', import.meta.url))
const script = new URL('../runtime/worker.mjs', import.meta.url)

const ROWS = [
  ['agent-turn', 'A turn of the 110-turn session through createAgent'],
  ['http-turn', 'The same through the HTTP handler, as server-sent events'],
  ['instantiate', 'Instantiate the compiled module'],
  ['open-new', 'Instantiate and open a new session'],
  ['open-again', 'Instantiate and reopen a session of two turns'],
  ['first-turns', "A process's first turn, with a tool call"],
  ['open-large', 'Reopen a session of 2.1 MB and run a turn'],
  ['tail-64k', 'An EventHub of 4 MiB after 128 events of 64 KiB', 'KiB of heap'],
  ['tail-1m', 'An EventHub of 4 MiB after 128 events of 1 MiB', 'KiB of heap'],
  ['paging', 'Page through 100,000 events, 100 at a time'],
  ['long-session', 'A turn among the last 500 of 2,000, with compaction'],
]

/** Builds the module in a copy of its sources, which leaves the checkout's own build alone. */
function buildModule(level) {
  const copy = join(ROOT, 'build/bench/levels', level)
  rmSync(copy, { recursive: true, force: true })
  mkdirSync(copy, { recursive: true })
  for (const part of ['Makefile', 'package.json', 'mk', 'scripts', 'include', 'core']) {
    cpSync(join(ROOT, part), join(copy, part), { recursive: true, preserveTimestamps: true })
  }
  const settings = [`WASM_OPT=-${level}`, `DEPS=${resolve(ROOT, process.env.DEPS ?? '.deps')}`]
  execFileSync('make', ['-j2', '-C', copy, ...settings, 'dist/cairn.wasm'], { stdio: 'pipe' })
  return join(copy, 'dist/cairn.wasm')
}

function sizeOf(path) {
  const bytes = readFileSync(path)
  const gzipped = gzipSync(bytes, { level: 9 }).length / 1024
  return { value: bytes.length / 1024, counts: [{ name: 'KiB gzipped', value: gzipped }] }
}

export default async function runtimeSuite(bench) {
  await bench.row({
    id: 'core-size',
    title: 'cairn.wasm',
    unit: 'KiB',
    target: { value: 320 },
    rounds: 1,
    lanes: [{ name: 'cairn', role: 'cairn', measure: () => sizeOf(join(ROOT, 'dist/cairn.wasm')) }],
  })
  for (const [id, title, unit = 'CPU ms'] of ROWS) {
    await bench.row({
      id,
      title,
      unit,
      lanes: [{ name: 'cairn', role: 'cairn', script, args: [id] }],
    })
  }
  if (!bench.wantsRow('level-size') && !bench.wantsRow('level-turn')) return

  const modules = ['Oz', 'Os', 'O3'].map((level) => [level, buildModule(level)])
  await bench.row({
    id: 'level-size',
    title: 'cairn.wasm by optimisation level',
    unit: 'KiB',
    rounds: 1,
    lanes: modules.map(([name, path]) => ({ name, role: 'cairn', measure: () => sizeOf(path) })),
  })
  await bench.row({
    id: 'level-turn',
    title: 'A turn of the 110-turn session by optimisation level',
    unit: 'CPU ms',
    lanes: modules.map(([name, path]) => ({
      name,
      role: 'cairn',
      script: new URL('../agent/worker.mjs', import.meta.url),
      args: ['turn', 'cairn-wal', 'claude', 'ascii', path],
    })),
  })
}
