import { readFileSync } from 'node:fs'

let compiled: WebAssembly.Module | undefined

/** Compiles sandbox.wasm from the package's folder, once. */
export async function loadModule(): Promise<WebAssembly.Module> {
  compiled ??= new WebAssembly.Module(readFileSync(new URL('../sandbox.wasm', import.meta.url)))
  return compiled
}
