export { type CrashedCall, type CrashRun, type CrashTest, crashAtEachStep } from './crash/sweep.js'
export { gate } from './mock/playback.js'
export {
  endpointConfig,
  PROVIDERS,
  type ScriptedModel,
  type ScriptedSettings,
  scriptedModel,
} from './mock/provider.js'
export { encodeReply } from './mock/replies/index.js'
export type * from './mock/types.js'
export {
  type ReplayedCall,
  type ReplayedTurn,
  type ReplayOptions,
  replaySession,
} from './replay/replay.js'
export type { TestAgentOptions } from './test-agent.js'
