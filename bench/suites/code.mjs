// Code Mode, in process and over loopback. The workloads are in ../code/worker.mjs.

const script = new URL('../code/worker.mjs', import.meta.url)

const ROWS = [
  { id: 'cell', title: 'An empty cell, with its model request' },
  { id: 'nested', title: 'A journaled call from a cell', target: { ratio: 1 } },
  { id: 'spawn', title: 'A subagent, spawned and awaited from a cell' },
]

export default async function codeSuite(bench) {
  for (const row of ROWS) {
    const lanes = [
      { name: 'direct', role: 'peer', script, args: ['step', 'direct'] },
      { name: 'local', role: 'cairn', script, args: [row.id, 'local'] },
      { name: 'loopback', role: 'cairn', judged: false, script, args: [row.id, 'loopback'] },
    ]
    await bench.row({ ...row, unit: 'CPU ms', lanes: row.target ? lanes : lanes.slice(1) })
  }
}
