/** Makes a loader that keeps the compiled module but not a failure, so the next call tries again. */
export function moduleFetcher(locate: () => URL): () => Promise<WebAssembly.Module> {
  let compiled: Promise<WebAssembly.Module> | undefined
  return () => {
    compiled ??= fetchModule(locate()).catch((error) => {
      compiled = undefined
      throw error
    })
    return compiled
  }
}

async function fetchModule(url: URL): Promise<WebAssembly.Module> {
  const response = await fetch(url)
  if (!response.ok) throw new Error(`cannot load ${url}: HTTP ${response.status}`)
  // Streaming compilation would fail on servers that do not send application/wasm.
  return WebAssembly.compile(await response.arrayBuffer())
}
