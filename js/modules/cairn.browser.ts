import { moduleFetcher } from './fetch.js'

/** Fetches and compiles cairn.wasm, once. Bundlers recognise this form of URL and copy the file. */
export const loadModule: () => Promise<WebAssembly.Module> = moduleFetcher(
  () => new URL('../cairn.wasm', import.meta.url),
)
