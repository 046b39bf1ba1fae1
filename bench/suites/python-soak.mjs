// Whether a Python process that plays 20,000 turns stays level. The turns are in ../python/soak.py.
import { encodeReply } from '../../dist/testing/mock/replies/index.js'
import { times } from '../agent/conversation.mjs'
import { MODELS } from '../agent/settings.mjs'
import { median } from '../harness/measure.mjs'
import { describe, runWithModel } from '../python/server.mjs'

const job = { samples: 20, turns_a_sample: 1000 }
const FILLER = times(20, () => ' and so on')
// How much each may grow in 10,000 turns. One object kept for each session would add 2,000. Descriptors
// come and go by a few, since a cancel closes a connection and a later request opens one.
const RSS_KIB = 1024
const COUNTS = { objects: 200, blocks: 1000, descriptors: 5, threads: 0 }

let replies = 0

function respond(body) {
  const { prompt, newResults } = describe('claude', body)
  const [word, key] = prompt.split(' ')
  // After a cancel, the result of an earlier turn's call comes with the prompt.
  const result = newResults.find(({ id }) => id.startsWith(`toolu_${Number(key)}x`))
  const reply =
    result || word === 'say' || word === 'stall'
      ? { text: [result?.text ?? `said ${key}`, ...FILLER] }
      : { calls: [{ name: word, input: { key } }] }
  const events = encodeReply('claude', reply, {
    model: MODELS.claude,
    seed: `${Number(key)}x${replies++}`,
  })
  return word === 'stall' ? { events: events.slice(0, 10), stalls: true } : { events }
}

async function measure(directory) {
  const samples = await runWithModel(
    { script: 'soak.py', job, provider: 'claude', respond },
    directory,
  )
  const series = (name) => samples.map((sample) => sample[name])
  // The first quarter fills caches and pools.
  const growth = (name) => median(series(name).slice(15)) - median(series(name).slice(5, 10))
  for (const name of ['rss', ...Object.keys(COUNTS)])
    console.log(`${name}: ${series(name).join(' ')}`)
  return {
    value: growth('rss'),
    counts: Object.entries(COUNTS).map(([name, atMost]) => ({ name, value: growth(name), atMost })),
  }
}

export default async function soakSuite(bench) {
  await bench.row({
    id: 'py-soak',
    title: 'Growth from the second quarter of 20,000 turns to the last',
    unit: 'KiB of RSS',
    target: { value: RSS_KIB },
    rounds: 1,
    lanes: [{ name: 'cairn', role: 'cairn', measure }],
  })
}
