// Turns through AgentRuntime, beside other agent runtimes. The workloads are in ../agent/workloads.mjs.

const script = new URL('../agent/worker.mjs', import.meta.url)

const LANES = [
  { name: 'floor', role: 'floor' },
  { name: 'sdk', role: 'peer' },
  { name: 'pi-agent', role: 'peer' },
  { name: 'ai', role: 'peer' },
  { name: 'pi-durable', role: 'peer' },
  { name: 'cairn-memory', role: 'cairn' },
  { name: 'cairn-wal', role: 'cairn' },
  // No peer syncs its commits, so this lane is held only to its number of syncs.
  { name: 'cairn-synced', role: 'cairn', judged: false },
]
const ON_DISK = ['pi-durable', 'cairn-wal']

const ROWS = [
  {
    id: 'start',
    title: 'Process start to first turn done',
    target: { ratio: 0.25, aboveFloor: true },
  },
  { id: 'turn', title: 'A turn of a 110-turn session, 200 deltas a reply', target: { ratio: 0.5 } },
  { id: 'step', title: 'A step of a turn with 50 tool calls', target: { ratio: 0.5 } },
  { id: 'history', title: 'A turn on 2 MB of history', target: { ratio: 0.2 } },
  { id: 'reopen', title: 'Reopen that session and run a turn', target: { ratio: 0.33 } },
  {
    id: 'long',
    title: 'One reply of 50,000 deltas',
    unit: 'thousands a CPU second',
    target: { ratio: 3, higherIsBetter: true },
  },
  {
    id: 'paced',
    title: '1,000 deltas arriving over one second',
    target: { ratio: 0.5, aboveFloor: true },
  },
  {
    id: 'rss',
    title: 'RSS per open session, 500 sessions of 10 turns',
    unit: 'KiB',
    target: { ratio: 0.5, against: 'pi-durable' },
    only: [...ON_DISK, 'cairn-memory'],
    rounds: 1,
  },
  {
    id: 'stored',
    title: 'Stored after the 110 turns',
    unit: 'KiB',
    target: { ratio: 1, against: 'pi-durable' },
    only: ON_DISK,
    rounds: 1,
  },
]

export default async function agentSuite(bench) {
  for (const provider of bench.providers) {
    for (const text of bench.texts) {
      for (const { only, ...row } of ROWS) {
        const lanes = LANES.filter((lane) => only?.includes(lane.name) ?? true)
        await bench.row({
          unit: 'CPU ms',
          ...row,
          variant: { provider, text },
          lanes: lanes.map((lane) => ({
            ...lane,
            script,
            args: [row.id, lane.name, provider, text],
          })),
        })
      }
    }
  }
}
