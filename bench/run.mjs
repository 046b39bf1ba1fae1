// Runs the suites in suites/ and prints each row beside its target. See README.md.
import { mkdir, readdir, writeFile } from 'node:fs/promises'
import { cpus } from 'node:os'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { drawChart } from './harness/chart.mjs'
import { measureRow } from './harness/measure.mjs'
import { formatRow, formatSummary } from './harness/report.mjs'

const USAGE = `Usage: node bench/run.mjs [options]     Lists are separated by commas.
  --suite LIST      Files of bench/suites (default: all)
  --row LIST        Row ids, as printed in brackets (default: all)
  --lane LIST       Lane names or roles: floor, peer, cairn (default: all)
  --provider LIST   claude, codex, chat or all (default: claude)
  --text LIST       ascii, cjk or all (default: ascii)
  --rounds N        Processes per lane and row (default: 5)
  --quick           One round
  --out FILE        Where the JSON goes (default: build/bench/results.json)`

function refuse(message) {
  console.error(`${message}\n\n${USAGE}`)
  process.exit(2)
}

function choose(name, given, known, fallback = known) {
  if (given === 'all') return known
  const chosen = given?.split(',') ?? fallback
  const unknown = chosen.find((value) => !known.includes(value))
  if (unknown !== undefined)
    refuse(`Unknown ${name} "${unknown}": choose from ${known.join(', ')}.`)
  return chosen
}

function readArguments() {
  const strings = ['suite', 'row', 'lane', 'provider', 'text', 'rounds', 'out'].map((name) => [
    name,
    { type: 'string' },
  ])
  try {
    return parseArgs({
      options: {
        ...Object.fromEntries(strings),
        quick: { type: 'boolean' },
        help: { type: 'boolean' },
      },
    }).values
  } catch (error) {
    return refuse(error.message)
  }
}

const given = readArguments()
if (given.help) {
  console.log(USAGE)
  process.exit(0)
}

const suiteFiles = (await readdir(new URL('suites', import.meta.url))).filter((file) =>
  file.endsWith('.mjs'),
)
const suites = choose(
  'suite',
  given.suite,
  suiteFiles.map((file) => file.slice(0, -'.mjs'.length)),
)
const options = {
  providers: choose('provider', given.provider, ['claude', 'codex', 'chat'], ['claude']),
  texts: choose('text', given.text, ['ascii', 'cjk'], ['ascii']),
  rounds: Number(given.rounds ?? (given.quick ? 1 : 5)),
  quick: given.quick ?? false,
}
if (!Number.isInteger(options.rounds) || options.rounds < 1)
  refuse('--rounds takes a whole number above 0.')

const wantsRow = (id) => given.row?.split(',').includes(id) ?? true
const wantsLane = ({ name, role }) =>
  given.lane?.split(',').some((word) => word === name || word === role) ?? true
const machine = { cpu: cpus()[0]?.model, cores: cpus().length, node: process.version }
const results = []

console.log(
  `${machine.cores} x ${machine.cpu}, Node ${machine.node}; medians of ${options.rounds} round(s)\n`,
)
for (const suite of suites) {
  const { default: run } = await import(`./suites/${suite}.mjs`)
  await run({
    ...options,
    wantsRow,
    async row(row) {
      const lanes = row.lanes.filter(wantsLane)
      if (!wantsRow(row.id) || lanes.length === 0) return
      const result = { suite, ...(await measureRow({ ...row, lanes }, options.rounds)) }
      results.push(result)
      console.log(formatRow(result))
    },
  })
}
if (results.length === 0) refuse('No row and lane match these filters.')

const out = given.out ?? fileURLToPath(new URL('../build/bench/results.json', import.meta.url))
await mkdir(dirname(out), { recursive: true })
await writeFile(
  out,
  `${JSON.stringify({ date: new Date(), machine, options, rows: results }, null, 2)}\n`,
)
const chart = drawChart(results)
if (chart) await writeFile(out.replace(/(\.json)?$/, '.svg'), chart)
console.log(`${formatSummary(results)} Results: ${out}`)

// A missed target is a result. Only a lane that failed its checks is an error.
if (results.some((row) => row.lanes.some((lane) => lane.error))) process.exitCode = 1
