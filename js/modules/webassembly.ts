// Node's types lack WebAssembly, which our declarations name. Where it is declared, this adds nothing.
declare global {
  namespace WebAssembly {
    interface Module {}
  }
}

export {}
