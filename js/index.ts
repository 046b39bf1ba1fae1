export { RemoteExecutor, type RemotePolicy } from './remote/executor.js'
export { Hand, type HandChannel, type HandLink, type HandOptions } from './remote/hand.js'
export { LocalHand } from './remote/local.js'
export { RemoteRouter } from './remote/router.js'
export { HostFailure, RemoteRefusal } from './runtime/bridge.js'
export type * from './runtime/contracts.js'
export type * from './runtime/events.js'
export { EventHub } from './runtime/hub.js'
export { AgentRuntime, sessionUuid } from './runtime/runtime.js'

/** Compiles the package's own cairn.wasm, once, in the way of this platform. */
export async function loadModule(): Promise<WebAssembly.Module> {
  return (await import('#cairn-module')).loadModule()
}

/** The same for sandbox.wasm, which `LocalHand` and `Hand` take. */
export async function loadSandboxModule(): Promise<WebAssembly.Module> {
  return (await import('#sandbox-module')).loadModule()
}
