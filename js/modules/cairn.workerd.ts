import compiled from '../cairn.wasm'

/** Workers cannot compile at run time, so the platform compiles cairn.wasm as an import. */
export async function loadModule(): Promise<WebAssembly.Module> {
  return compiled
}
