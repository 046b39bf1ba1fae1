import base64 from '../cairn.base64.js'
import { moduleDecoder } from './decode.node.js'

/** Compiles the bundle's copy of cairn.wasm, once. */
export const loadModule: () => Promise<WebAssembly.Module> = moduleDecoder(base64)
