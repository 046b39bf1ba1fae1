// Sessions on one Postgres with default durability. The workloads are in ../postgres/worker.mjs.
import { startPgBouncer, startPostgres } from '../../scripts/local-postgres.mjs'
import { runScript } from '../harness/measure.mjs'
import { query } from '../postgres/server.mjs'

const script = new URL('../postgres/worker.mjs', import.meta.url)
const ROLES = { dbos: 'peer', langgraph: 'peer', cairn: 'cairn' }
const CROWD = '100 sessions at once on Postgres'

/** Three views of the same runs. */
const CROWD_ROWS = [
  {
    id: 'pg-turn',
    title: `A turn of ${CROWD}`,
    unit: 'CPU ms',
    target: { ratio: 0.25, against: 'dbos' },
  },
  {
    id: 'pg-rate',
    title: CROWD,
    unit: 'turns a second',
    target: { ratio: 3, against: 'dbos', higherIsBetter: true },
    figure: 'rate',
  },
  {
    id: 'pg-stored',
    title: 'Stored for each of those turns',
    unit: 'KiB',
    target: { ratio: 1, against: 'dbos' },
    figure: 'stored',
  },
]

export default async function postgresSuite(bench) {
  if (![...CROWD_ROWS.map(({ id }) => id), 'pg-wake', 'pg-million'].some(bench.wantsRow)) return
  const server = await startPostgres()
  let databases = 0
  const run = (workload, lane, url) =>
    runScript({ script, args: [workload, lane, url, String(server.pid)] })
  async function newDatabase(through = server) {
    const name = `bench_${++databases}`
    await query(server.url, `CREATE DATABASE ${name}`)
    return new URL(name, through.url).href
  }

  const runs = { dbos: [], langgraph: [], cairn: [] }
  for (const { figure, ...row } of CROWD_ROWS) {
    const lanes = Object.entries(ROLES).map(([name, role]) => {
      let round = 0
      async function measure() {
        runs[name][round] ??= await run('crowd', name, await newDatabase())
        const sample = runs[name][round++]
        return figure ? { value: sample[figure] } : sample
      }
      return { name, role, measure }
    })
    await bench.row({ ...row, lanes })
  }

  const bouncer = await startPgBouncer(server.url)
  await bench.row({
    id: 'pg-wake',
    title: 'From a prompt on a web tier, to a worker, and its `running` back',
    unit: 'ms',
    rounds: 1,
    lanes: Object.entries({ cairn: server, 'cairn-pgbouncer': bouncer }).map(([name, through]) => ({
      name,
      role: 'cairn',
      measure: async () => run('wake', name, await newDatabase(through)),
    })),
  })
  await bouncer.close()

  const filled = {}
  await bench.row({
    id: 'pg-million',
    title: 'A turn with 1,000,000 stored sessions, and with a `thousand`',
    unit: 'CPU ms',
    lanes: Object.entries({ thousand: 1000, cairn: 1_000_000 }).map(([name, count]) => ({
      name,
      role: ROLES[name] ?? 'peer',
      async measure() {
        if (!filled[name]) {
          filled[name] = await newDatabase()
          await run('fill', String(count), filled[name])
        }
        return run('crowd', 'cairn', filled[name])
      },
    })),
  })
  await server.close()
}
