// What every lane is configured with.

export const ORIGIN = 'https://mock.invalid'
export const KEY = 'mock-key'
export const MODELS = { claude: 'claude-opus-5-5', codex: 'gpt-6.1-sol', chat: 'mock-chat' }
export const INSTRUCTIONS = 'You are a helpful assistant.'
export const MAX_OUTPUT_TOKENS = 16_000

/** Large enough that no lane compacts. */
export const CONTEXT_WINDOW = 40_000_000

export const TOOL = {
  name: 'lookup',
  description: 'Looks up a key.',
  parameters: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
}
