import compiled from '../sandbox.wasm'

/** Workers cannot compile at run time, so the platform compiles sandbox.wasm as an import. */
export async function loadModule(): Promise<WebAssembly.Module> {
  return compiled
}
