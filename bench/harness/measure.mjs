// Measures the lanes of one row in interleaved rounds, and judges cairn's against the target.
import { execFile } from 'node:child_process'
import { mkdir, mkdtemp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'

const LANE_TIMEOUT_MS = 300_000
// The system's temporary directory may be in memory, where a sync is free.
const SCRATCH = fileURLToPath(new URL('../../build/bench/', import.meta.url))

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2
}

export async function runScript({ script, args = [], flags = [] }, directory) {
  const command = ['--expose-gc', '--no-warnings', ...flags, fileURLToPath(script), ...args]
  const { stdout } = await promisify(execFile)(process.execPath, command, {
    cwd: directory,
    timeout: LANE_TIMEOUT_MS,
  })
  return JSON.parse(stdout.trimEnd().split('\n').at(-1))
}

async function takeSample(lane) {
  await mkdir(SCRATCH, { recursive: true })
  const directory = await mkdtemp(join(SCRATCH, 'lane-'))
  try {
    const sample = await (lane.measure ? lane.measure(directory) : runScript(lane, directory))
    if (!Number.isFinite(sample.value)) throw new Error('the lane gave no value')
    return sample
  } finally {
    await rm(directory, { recursive: true, force: true })
  }
}

function summarize({ name, role }, { samples, error }) {
  if (error) return { name, role, error }
  const values = samples.map((sample) => sample.value)
  const counts = samples[0].counts?.map((count, index) => {
    const value = median(samples.map((sample) => sample.counts[index].value))
    return { ...count, value, met: count.atMost === undefined ? undefined : value <= count.atMost }
  })
  return { name, role, value: median(values), samples: values, counts }
}

/** What cairn is compared with. Undefined if a filter or a failure has removed what the target needs. */
function referenceOf(lanes, target) {
  if (target.value !== undefined) return { name: 'the limit', value: target.value, floor: 0 }
  const peers = lanes.filter((lane) =>
    target.against ? [target.against].flat().includes(lane.name) : lane.role === 'peer',
  )
  const floor = target.aboveFloor ? lanes.find((lane) => lane.role === 'floor')?.value : 0
  if (peers.length === 0 || peers.some((peer) => peer.error) || floor === undefined)
    return undefined
  const ranked = peers.toSorted((a, b) => a.value - b.value)
  const { name, value } = target.higherIsBetter ? ranked.at(-1) : ranked[0]
  return { name, value, floor }
}

function compare({ value }, { ratio: limit = 1, higherIsBetter, reference }, isJudged) {
  const ratio = (value - reference.floor) / (reference.value - reference.floor)
  const met = higherIsBetter ? ratio >= limit : ratio <= limit
  return { against: reference.name, ratio, met: isJudged ? met : undefined }
}

export async function measureRow({ lanes, target = [], ...row }, rounds) {
  const runs = lanes.map(() => ({ samples: [] }))
  for (let round = 0; round < Math.min(rounds, row.rounds ?? rounds); round++) {
    // Each round starts with another lane, so that none always follows the same one.
    for (const offset of lanes.keys()) {
      const index = (round + offset) % lanes.length
      if (runs[index].error || round >= (lanes[index].rounds ?? rounds)) continue
      try {
        runs[index].samples.push(await takeSample(lanes[index]))
      } catch (error) {
        runs[index].error = error.stderr?.trim() || error.message
      }
    }
  }

  const results = lanes.map((lane, index) => summarize(lane, runs[index]))
  const targets = [target].flat().map((it) => ({ ...it, reference: referenceOf(results, it) }))
  for (const [index, result] of results.entries()) {
    if (result.role !== 'cairn' || result.error) continue
    result.ratios = targets
      .filter((it) => it.reference)
      .map((it) => compare(result, it, lanes[index].judged !== false))
  }
  return { ...row, targets, lanes: results }
}
