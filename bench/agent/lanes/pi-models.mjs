// The model layer that both Pi lanes use.
import { findPackageJSON } from 'node:module'
import { pathToFileURL } from 'node:url'
import { CONTEXT_WINDOW, KEY, MAX_OUTPUT_TOKENS, MODELS, ORIGIN } from '../settings.mjs'

const APIS = { claude: 'anthropic-messages', codex: 'openai-responses', chat: 'openai-completions' }

/** Imports a file of the copy of a package that `owner` depends on: the two lanes need different versions. */
export function importFrom(owner, name, file) {
  const manifest = findPackageJSON(name, import.meta.resolve(owner))
  return import(new URL(`dist/${file}.js`, pathToFileURL(manifest)))
}

export async function piModels(owner, provider, fetch) {
  const { createModels, createProvider } = await importFrom(
    owner,
    '@earendil-works/pi-ai',
    'models',
  )
  const api = await importFrom(owner, '@earendil-works/pi-ai', `api/${APIS[provider]}`)
  const model = {
    id: MODELS[provider],
    name: MODELS[provider],
    api: APIS[provider],
    provider: 'mock',
    baseUrl: provider === 'claude' ? ORIGIN : `${ORIGIN}/v1`,
    reasoning: false,
    input: ['text'],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: CONTEXT_WINDOW,
    maxTokens: MAX_OUTPUT_TOKENS,
  }
  const withFetch = (stream) => (target, context, options) =>
    stream(target, context, { ...options, fetch })
  const models = createModels()
  models.setProvider(
    createProvider({
      id: 'mock',
      auth: { apiKey: { name: 'Mock', resolve: async () => ({ auth: { apiKey: KEY } }) } },
      models: [model],
      api: { stream: withFetch(api.stream), streamSimple: withFetch(api.streamSimple) },
    }),
  )
  return { models, model }
}

export function textOf(message) {
  if (message.errorMessage) throw new Error(message.errorMessage)
  return message.content[0].text
}
