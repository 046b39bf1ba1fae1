// The specifications are another project's text, so they are read where they lie.
import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { codeBlocks } from './docs.mjs'

const FOLDER = fileURLToPath(new URL('../../../shared/target/', import.meta.url))

/** For the options of a test that needs them. */
export const skip = !existsSync(FOLDER) && 'the specification is absent'

/** A page's TypeScript examples as `{title, code}`, with cairn's public names. */
export function specifiedExamples(page) {
  const rename = (code) =>
    code
      .replaceAll('dist/nanocode_wasm.wasm', 'dist/cairn.wasm')
      .replaceAll('nanocode_wasm.wasm', 'cairn.wasm')
      .replaceAll(/nanocode-(ts|wasm)/g, 'cairn-agent')
      .replaceAll('durable-harness', 'cairn-agent/vercel')
      .replaceAll('nanocodeHarness', 'cairnHarness')
  return codeBlocks(FOLDER + page)
    .filter(({ language, code }) => language === 'ts' && code.startsWith('import'))
    .map(({ title, code }) => ({ title, code: rename(code) }))
}

export function specifiedExample(page, title) {
  return specifiedExamples(page).find((each) => each.title === title).code
}
