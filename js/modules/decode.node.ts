/**
 * Makes a loader for a bundled server, which carries the module as text. No way to name a file beside
 * the code survives every bundler, and then a move of the build to another machine.
 */
export function moduleDecoder(base64: string): () => Promise<WebAssembly.Module> {
  let compiled: WebAssembly.Module | undefined
  return async () => {
    compiled ??= new WebAssembly.Module(Buffer.from(base64, 'base64'))
    return compiled
  }
}
