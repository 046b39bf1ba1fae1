// Takes the examples out of a page, so that a test can run them.
//
//   const folder = writeExamples(t, 'docs/agent.md')
//   const output = await runExample(folder, 'weather.mjs', { env: server.env })
import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'

/** The fenced blocks of a page as `{language, title, code}`. A title is given as ```js title="a.mjs". */
export function codeBlocks(page) {
  const blocks = readFileSync(page, 'utf8').matchAll(
    /^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$/gms,
  )
  return Array.from(blocks, ([, language, title, code]) => ({ language, title, code }))
}

/** The code of the block with this title. */
export function example(page, title) {
  const block = codeBlocks(page).find((each) => each.title === title)
  if (!block) throw new Error(`${page} has no block titled ${title}`)
  return block.code
}

/** Lasts as long as the test `t`. It is inside the checkout, so that its files can import our packages. */
export function scratchFolder(t) {
  mkdirSync('build', { recursive: true })
  const folder = mkdtempSync(resolve('build/examples-'))
  t.after(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Writes each titled block of a page to a file of that name in a scratch folder, and gives the folder. */
export function writeExamples(t, page, edit = (code) => code) {
  const folder = scratchFolder(t)
  for (const { title, code } of codeBlocks(page)) {
    if (!title) continue
    mkdirSync(dirname(join(folder, title)), { recursive: true })
    writeFileSync(join(folder, title), edit(code, title))
  }
  return folder
}

/** Runs Node on a file with only `env` and PATH as its environment, and gives what it printed. */
export async function runExample(folder, file, { env, args = [], node = [] } = {}) {
  const options = { cwd: folder, env: { PATH: process.env.PATH, ...env }, timeout: 60_000 }
  const { stdout } = await promisify(execFile)(process.execPath, [...node, file, ...args], options)
  return stdout
}
