// The scripted provider. Nothing reachable from here needs more than web standards; see README.md.
export { createMock, endpointConfig, PROVIDERS } from './mock.mjs'
export { gate } from './playback.mjs'
export { encodeReply } from './replies/index.mjs'
