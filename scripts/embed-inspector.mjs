// Usage: embed-inspector.mjs SCRIPTS OUT
//
// Writes the inspector's page, whose compiled scripts are in SCRIPTS, as OUT/files.js and
// OUT/fonts.js. As modules, they reach every platform and survive every bundler.
import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'

const [scripts, out] = process.argv.slice(2)
const PAGE = 'js/inspector/page'
const FONT_URL = /(?<=url\(")[^"]+/g

/** Without indentation. No string of the page has a line break in it. */
const read = (path) => readFileSync(path, 'utf8').replace(/^\s+/gm, '')

function write(name, files) {
  for (const file of Object.values(files)) {
    const hash = createHash('sha256').update(file.text ?? file.base64)
    file.tag = hash.digest('hex').slice(0, 16)
  }
  writeFileSync(join(out, name), `export default ${JSON.stringify(files)}\n`)
}

const texts = [
  `${PAGE}/index.html`,
  'site/public/icon.svg',
  ...readdirSync(scripts).map((name) => join(scripts, name)),
]
const styles = ['site/styles/base', `${PAGE}/style`, `${PAGE}/session`, `${PAGE}/usage`]
write('files.js', {
  ...Object.fromEntries(texts.map((path) => [basename(path), { text: read(path) }])),
  'style.css': { text: styles.map((name) => read(`${name}.css`)).join('') },
})

const faces = read('site/styles/fonts.css')
const fonts = faces
  .match(FONT_URL)
  .map((path) => [basename(path), { base64: readFileSync(`node_modules/${path}`, 'base64') }])
write('fonts.js', {
  ...Object.fromEntries(fonts),
  'fonts.css': { text: faces.replace(FONT_URL, (path) => basename(path)) },
})
