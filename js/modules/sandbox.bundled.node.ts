import base64 from '../sandbox.base64.js'
import { moduleDecoder } from './decode.node.js'

/** Compiles the bundle's copy of sandbox.wasm, once. */
export const loadModule: () => Promise<WebAssembly.Module> = moduleDecoder(base64)
