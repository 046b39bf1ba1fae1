// Runs tests/agent and tests/http in this process, so that they share one server.
import { readdirSync } from 'node:fs'

/** These run the manual's programs, the examples or a compiler, which choose their own storage. */
const OWN_STORAGE = /^(docs|extract|types|environment)\./

export async function runScenariosOn(storage) {
  process.env.TEST_STORAGE = storage
  for (const name of ['agent', 'http']) {
    const folder = new URL(`../${name}/`, import.meta.url)
    for (const file of readdirSync(folder)) {
      if (file.endsWith('.test.mjs') && !OWN_STORAGE.test(file)) await import(new URL(file, folder))
    }
  }
}
