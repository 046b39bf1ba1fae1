// The README's chart: CPU time of the main rows, as SVG that suits light and dark pages.

const ROWS = ['turn', 'step', 'history', 'reopen']
const LANES = [
  ['cairn-wal', 'cairn', 'ours'],
  ['pi-durable', 'Pi Durable', 'durable'],
  ['sdk', 'Anthropic SDK', 'plain'],
  ['pi-agent', 'pi agent', 'plain'],
  ['ai', 'AI SDK', 'plain'],
]
const PANEL = { width: 400, height: 150, label: 104, bar: 230, line: 21 }
const STYLE = `text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600 } .note { fill: #59636e; font-size: 12px }
.ours { fill: #c2571a } .durable { fill: #59636e } .plain { fill: #b6bec8 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9198a1 }
  .ours { fill: #f0883e } .durable { fill: #9198a1 } .plain { fill: #4a525c }
}`

function drawPanel({ title, lanes }, index) {
  const values = LANES.map(([name]) => lanes.find((lane) => lane.name === name).value)
  const bars = LANES.map(([, label, style], line) => {
    const y = 26 + line * PANEL.line
    const width = (values[line] / Math.max(...values)) * PANEL.bar
    return `<text y="${y + 12}">${label}</text>
<rect class="${style}" x="${PANEL.label}" y="${y}" width="${width.toFixed(1)}" height="15" rx="2"/>
<text x="${(PANEL.label + width + 6).toFixed(1)}" y="${y + 12}">${values[line].toPrecision(2)}</text>`
  })
  const [x, y] = [(index % 2) * PANEL.width, Math.floor(index / 2) * PANEL.height]
  return `<g transform="translate(${x} ${y})"><text class="title" y="14">${title}</text>
${bars.join('\n')}</g>`
}

/** Undefined unless the run has measured all that the chart shows. */
export function drawChart(results) {
  const isWhole = ({ lanes }) =>
    LANES.every(([name]) => lanes.some((lane) => lane.name === name && !lane.error))
  const rows = ROWS.map((id) =>
    results.find(
      (row) => row.id === id && row.variant.provider === 'claude' && row.variant.text === 'ascii',
    ),
  )
  if (!rows.every((row) => row && isWhole(row))) return undefined
  const [width, height] = [PANEL.width * 2, PANEL.height * 2 + 12]
  const note =
    'Milliseconds of CPU; less is better. cairn and Pi Durable commit to SQLite, here without syncs. The others store nothing.'
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" role="img" aria-label="${note}">
<style>${STYLE}</style>
${rows.map(drawPanel).join('\n')}
<text class="note" y="${height - 6}">${note}</text>
</svg>
`
}
