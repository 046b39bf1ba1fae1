// Results as text.

const figure = (value) =>
  value.toLocaleString(
    'en-US',
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  )
const verdict = (met) => (met === undefined ? '' : met ? ' met' : ' MISSED')

function formatTarget({ reference, ...target }) {
  const bound = `  target: ${target.higherIsBetter ? 'at least' : 'at most'}`
  if (target.value !== undefined) return `${bound} ${figure(target.value)}\n`
  const best = `the best ${target.against ? `of ${[target.against].flat().join(' and ')}` : 'peer'}`
  const against =
    typeof target.against === 'string'
      ? target.against
      : `${best}${reference ? ` (${reference.name})` : ''}`
  return `${bound} ${target.ratio}x ${against}${target.aboveFloor ? ', above the floor' : ''}\n`
}

function formatLane({ name, error, value, samples, ratios = [], counts = [] }) {
  const label = `  ${name.padEnd(18)}`
  if (error)
    return `${label}FAILED: ${(/^[\w.]*Error\b.*/m.exec(error)?.[0] ?? error).slice(0, 300)}\n`
  const range =
    samples.length > 1 ? `${figure(Math.min(...samples))} to ${figure(Math.max(...samples))}` : ''
  const notes = counts.map((count) => `${figure(count.value)} ${count.name}${verdict(count.met)}`)
  notes.unshift(...ratios.map(({ ratio, met }) => `${ratio.toFixed(2)}x${verdict(met)}`))
  return `${`${label}${figure(value).padStart(9)}  ${range.padEnd(20)}${notes.join('; ')}`.trimEnd()}\n`
}

export function formatRow(row) {
  const heading = `${row.title}, ${row.unit} [${[row.id, ...Object.values(row.variant ?? {})].join(' ')}]\n`
  return heading + row.targets.map(formatTarget).join('') + row.lanes.map(formatLane).join('')
}

export function formatSummary(rows) {
  const lanes = rows.flatMap((row) => row.lanes)
  const judged = lanes
    .flatMap((lane) => [...(lane.ratios ?? []), ...(lane.counts ?? [])])
    .filter(({ met }) => met !== undefined)
  const failed = lanes.filter((lane) => lane.error).length
  return `${judged.filter(({ met }) => met).length} of ${judged.length} targets met; ${failed} lane(s) failed.`
}
