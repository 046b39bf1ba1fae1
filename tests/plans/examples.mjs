import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'

/** The fenced blocks of a page, as `{language, code}`. */
export function codeBlocks(path) {
  const blocks = readFileSync(path, 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms)
  return Array.from(blocks, ([, language, code]) => ({ language, code }))
}

/** Inside the checkout, so that what is written there can import its packages. */
export function scratchFolder(t) {
  mkdirSync('build', { recursive: true })
  const folder = mkdtempSync(`${process.cwd()}/build/plan-examples-`)
  t.after(() => rmSync(folder, { recursive: true }))
  return folder
}
