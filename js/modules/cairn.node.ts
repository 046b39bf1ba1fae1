import { readFileSync } from 'node:fs'

let compiled: WebAssembly.Module | undefined

/** Compiles cairn.wasm from the package's folder, once. */
export async function loadModule(): Promise<WebAssembly.Module> {
  compiled ??= new WebAssembly.Module(readFileSync(new URL('../cairn.wasm', import.meta.url)))
  return compiled
}
