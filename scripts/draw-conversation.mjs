// Draws docs/images/conversation.svg from a capture of build/cairn in tmux, against a scripted model.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { bash, PROGRAM, ROOT, setUp } from '../tests/program/support.mjs'
import { openTerminal } from '../tests/program/terminal.mjs'

const PICTURE = join(ROOT, 'docs/images/conversation.svg')
const COLUMNS = 84
const CELL = { width: 8.4, height: 20 }
const MARGIN = 20
const PLAIN = '#d8dee9'
const COLOURS = { 31: '#f7768e', 32: '#9ece6a', 33: '#e0af68', 36: '#7dcfff' }

const PRICE = `export function total(items) {
  let sum = 0
  for (const item of items) sum += item.price
  return sum
}
`
const CHECK = `import { total } from './price.mjs'
process.exit(total([{ price: 2, count: 3 }]) === 6 ? 0 : 1)
`
const FIX = { path: 'price.mjs', old_text: 'item.price', new_text: 'item.price * item.count' }
const SCRIPT = [
  { calls: [{ name: 'read', input: { path: 'price.mjs' } }] },
  {
    text: 'The total ignores how many of each item there are.',
    calls: [{ name: 'edit', input: FIX }],
  },
  { calls: [bash('node check.mjs')] },
  'Fixed: each price is now multiplied by its count, and the check passes.',
]

async function capture() {
  const cleanUps = []
  const world = await setUp({ after: (cleanUp) => cleanUps.push(cleanUp) }, SCRIPT)
  world.write('price.mjs', PRICE)
  world.write('check.mjs', CHECK)
  const env = { PATH: `${dirname(PROGRAM)}:${process.env.PATH}` }
  const { enter, shows, screen, close } = await openTerminal(world, { env, columns: COLUMNS })
  try {
    for (const [input, outcome] of [
      ['cairn --model scripted', /\n>$/],
      ['The cart total is too low. Can you fix it?', /Allow\?.*:$/],
      ['y', /check\.mjs\n {2}Allow\?.*:$/],
      ['y', /tokens in.*\n\n>$/],
    ]) {
      await enter(input)
      await shows(outcome)
    }
    return await screen('-e')
  } finally {
    await close()
    for (const cleanUp of cleanUps) await cleanUp()
  }
}

function restyle(style, code) {
  if (code === '' || code === '0') return {}
  if (code === '1') return { ...style, 'font-weight': 'bold' }
  if (code === '2') return { ...style, opacity: 0.6 }
  return code in COLOURS || code === '39' ? { ...style, fill: COLOURS[code] ?? PLAIN } : style
}

function draw(screen) {
  let style = {}
  const rows = screen.split('\n').map((line, row) => {
    const spans = `m${line}`.split('\x1b[').map((piece, index) => {
      const [, codes, text] = /^([\d;]*)m(.*)$/.exec(piece)
      if (index > 0) style = codes.split(';').reduce(restyle, style)
      const attributes = Object.entries(style).map(([name, value]) => ` ${name}="${value}"`)
      const escaped = text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`)
      return text && `<tspan${attributes.join('')}>${escaped}</tspan>`
    })
    return `<text x="${MARGIN}" y="${MARGIN + (row + 0.7) * CELL.height}" xml:space="preserve">${spans.join('')}</text>`
  })
  const width = Math.round(COLUMNS * CELL.width + 2 * MARGIN)
  const height = rows.length * CELL.height + 2 * MARGIN
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>A conversation with cairn, against a scripted model</title>
<rect width="100%" height="100%" rx="10" fill="#1a1b26"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="${PLAIN}">
${rows.join('\n')}
</g>
</svg>
`
}

mkdirSync(dirname(PICTURE), { recursive: true })
writeFileSync(PICTURE, draw(await capture()))
