// Code Mode, in process and over loopback. The workloads are in ../code/worker.mjs.

const script = new URL('../code/worker.mjs', import.meta.url)

const ROWS = [
  { id: 'cell', title: 'An empty cell, with its model request', count: 50 },
  {
    id: 'nested',
    title: 'A journaled call, 500 to a new session',
    count: 500,
    target: { ratio: 1 },
  },
  { id: 'nested-few', title: 'The same, 50 to a new session', count: 50, target: { ratio: 1 } },
  { id: 'spawn', title: 'A subagent, spawned and awaited from a cell', count: 50 },
]

export default async function codeSuite(bench) {
  for (const { count, ...row } of ROWS) {
    const [workload] = row.id.split('-')
    const lanes = [
      { name: 'direct', role: 'peer', script, args: ['step', 'direct', `${count}`] },
      { name: 'local', role: 'cairn', script, args: [workload, 'local', `${count}`] },
      {
        name: 'loopback',
        role: 'cairn',
        judged: false,
        script,
        args: [workload, 'loopback', `${count}`],
      },
    ]
    await bench.row({ ...row, unit: 'CPU ms', lanes: row.target ? lanes : lanes.slice(1) })
  }
}
