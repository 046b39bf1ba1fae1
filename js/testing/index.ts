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
