declare module '*.wasm' {
  const compiled: WebAssembly.Module
  export default compiled
}

/** Made from a module by mk/js.mk. */
declare module '*.base64.js' {
  const base64: string
  export default base64
}
