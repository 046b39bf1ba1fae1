// cairn for Python, beside Python's agent runtimes. The workloads are in ../python/workloads.mjs.
import { runPython } from '../python/server.mjs'
import { measureWorkload } from '../python/workloads.mjs'

const LANES = [
  { name: 'floor', role: 'floor' },
  { name: 'sdk', role: 'peer' },
  { name: 'openai-agents', role: 'peer', isSlow: true, provider: 'codex' },
  { name: 'pydantic-dbos', role: 'peer', isSlow: true },
  { name: 'langgraph', role: 'peer', isSlow: true },
  { name: 'cairn', role: 'cairn' },
]
const TO_SDK = { ratio: 0.25, against: 'sdk' }
const TO_DURABLE = { ratio: 0.1, against: ['pydantic-dbos', 'langgraph'] }

const ROWS = {
  import: { title: 'The imports', target: TO_SDK },
  start: { title: 'Process start to first turn done', target: undefined },
  turn: { title: 'A turn of a 110-turn session, 200 deltas a reply' },
  step: { title: 'A step of a turn with 50 tool calls' },
  history: { title: 'A turn on 2 MB of history' },
  crowd: { title: 'A turn of 100 sessions at once' },
}

/** In a bare interpreter, since the worker's own imports would hide those that a lane shares with it. */
async function measureImport({ module }, directory) {
  const program = `from time import process_time as now
began = now()
import lanes.${module}
print((now() - began) * 1000)`
  await runPython(['-c', program], directory) // This one may have to compile the modules.
  const [value] = await runPython(['-c', program], directory)
  return { value }
}

export default async function pythonSuite(bench) {
  for (const [workload, row] of Object.entries(ROWS)) {
    await bench.row({
      id: `py-${workload}`,
      unit: 'CPU ms',
      target: [TO_SDK, TO_DURABLE],
      ...row,
      lanes: LANES.map(({ name, role, isSlow, provider = 'claude' }) => {
        const lane = { module: name.replace('-', '_'), role, provider }
        return {
          name,
          role,
          rounds: isSlow ? Math.ceil(bench.rounds / 5) : undefined,
          measure: (directory) =>
            workload === 'import'
              ? measureImport(lane, directory)
              : measureWorkload(workload, lane, directory),
        }
      }),
    })
  }
}
