export * from 'cairn-agent/testing'
export { scriptedModel as createMock } from 'cairn-agent/testing'
