/** Chooses the provider, its URL and whose key goes there, by the rules of native/host/service.h. */
import type { HeaderPairs, Provider, SessionConfig } from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'

export type Environment = Readonly<Record<string, unknown>>

export interface Wishes extends Pick<SessionConfig, 'provider' | 'gateway' | 'model'> {
  url: string | undefined
  /** The caller brings a key, or sends requests itself. */
  hasKey: boolean
}

export interface Vendor {
  name: 'ANTHROPIC' | 'OPENAI' | 'AZURE_OPENAI' | 'AI_GATEWAY'
  /** As the environment gives it, or empty. */
  url: string
  defaultUrl: string
}

type Family = 'ANTHROPIC' | 'OPENAI' | 'other' | undefined

export function refusal(message: string): HostFailure {
  return new HostFailure(message, 'configuration')
}

export function familyOf(model: unknown): Family {
  if (typeof model !== 'string') return undefined
  if (model.startsWith('claude-')) return 'ANTHROPIC'
  return /^(gpt-(?!oss)|o\d|chatgpt-|ft:)/.test(model) ? 'OPENAI' : 'other'
}

export function originOf(url: string): string {
  return URL.canParse(url) ? new URL(url).origin : url
}

export class Variables {
  readonly #env: Environment | undefined

  constructor(env = (globalThis as { process?: { env: Environment } }).process?.env) {
    this.#env = env
  }

  get(name: string): string {
    return String(this.#env?.[name] ?? '').trim()
  }

  /** The variable that holds a vendor's key. */
  keyName({ name }: Pick<Vendor, 'name'>): string {
    const hasToken = !this.get('ANTHROPIC_API_KEY') && this.get('ANTHROPIC_AUTH_TOKEN')
    return name === 'ANTHROPIC' && hasToken ? 'ANTHROPIC_AUTH_TOKEN' : `${name}_API_KEY`
  }

  chooseProvider({ url, hasKey, model, gateway }: Wishes): Provider {
    const family = familyOf(model)
    const hasOpenAiKey = this.#hasKey('OPENAI') || this.#azureUrl()
    const hasOpenAiUrl = this.get('OPENAI_BASE_URL') || this.#azureUrl()
    const openAi = hasOpenAiKey ? 'codex' : 'chat'
    const prefersClaude = this.#hasKey('ANTHROPIC') || this.#hasKey('AI_GATEWAY')
    const byKeys = prefersClaude || !(hasOpenAiKey || hasOpenAiUrl) ? 'claude' : openAi
    if (gateway || !family) return byKeys

    if (url) {
      if (/\/messages\/*(\?|$)/.test(url)) return 'claude'
      if (family === 'OPENAI') return 'codex'
      if (family === 'ANTHROPIC') return hasKey ? byKeys : 'claude'
      if (url.includes('anthropic')) return 'claude'
      // Anthropic's base URLs are written without a version, and all others with one.
      return !hasKey || url.includes('/v1') ? 'chat' : byKeys
    }
    // A vendor's own URL serves only its own models. Another URL may serve any.
    if (family === 'ANTHROPIC') return hasOpenAiUrl ? byKeys : 'claude'
    if (family === 'OPENAI' && hasOpenAiKey) return 'codex'
    if (this.get('ANTHROPIC_BASE_URL') || this.#hasKey('AI_GATEWAY')) return byKeys
    if (hasOpenAiUrl) return openAi
    return family === 'OPENAI' ? 'codex' : byKeys
  }

  chooseVendor(provider: Provider, { url, hasKey, gateway }: Wishes): Vendor {
    const vendor = (name: Vendor['name'], defaultUrl: string) => ({
      name,
      url: this.get(`${name}_BASE_URL`),
      defaultUrl,
    })
    const azure = provider === 'claude' || hasKey ? '' : this.#azureUrl()
    const own =
      provider === 'claude'
        ? vendor('ANTHROPIC', 'https://api.anthropic.com')
        : vendor('OPENAI', 'https://api.openai.com')
    const hasOwn = url || hasKey || azure || own.url || this.#hasKey(own.name)
    if (gateway || (!hasOwn && this.#hasKey('AI_GATEWAY'))) {
      return vendor('AI_GATEWAY', 'https://ai-gateway.vercel.sh')
    }
    return azure && !url ? { name: 'AZURE_OPENAI', url: azure, defaultUrl: azure } : own
  }

  /** Whether the vendor's variables are meant for the URL, which must be so for its key to go there. */
  isVendorAt(vendor: Vendor, { url, hasKey, provider, model, gateway }: Wishes): boolean {
    if (!url || [vendor.url, vendor.defaultUrl].map(originOf).includes(originOf(url))) return true
    const family = familyOf(model)
    return !hasKey && Boolean(gateway || family === vendor.name || (provider && !family))
  }

  /** Those that the vendor's SDK would add. */
  headers({ name }: Vendor): HeaderPairs {
    if (name === 'AI_GATEWAY') return []
    const sdk = name === 'ANTHROPIC' ? name : 'OPENAI'
    const named: HeaderPairs =
      sdk === 'ANTHROPIC'
        ? [['anthropic-workspace-id', this.get('ANTHROPIC_WORKSPACE_ID')]]
        : [
            ['openai-organization', this.get('OPENAI_ORG_ID')],
            ['openai-project', this.get('OPENAI_PROJECT_ID')],
          ]
    const headers = named.filter(([, value]) => value)
    for (const line of this.get(`${sdk}_CUSTOM_HEADERS`).split('\n')) {
      const colon = line.indexOf(':')
      if (colon >= 0) headers.push([line.slice(0, colon).trim(), line.slice(colon + 1)])
      else if (line.trim())
        throw refusal(`each line of ${sdk}_CUSTOM_HEADERS must be "Name: value"`)
    }
    return headers
  }

  #hasKey(name: Vendor['name']): boolean {
    return this.get(this.keyName({ name })) !== ''
  }

  /** Empty unless Azure's key is the one to use. */
  #azureUrl(): string {
    const base = this.get('OPENAI_BASE_URL')
    const [resource = '', ownQuery] = this.get('AZURE_OPENAI_ENDPOINT').split(/\/*(?:\?|$)/)
    const version = this.get('OPENAI_API_VERSION')
    if (!this.#hasKey('AZURE_OPENAI')) return ''
    if (base) return /\.azure\.|api-version=/.test(base) ? base : ''
    if (!resource || this.#hasKey('OPENAI')) return ''
    const query = ownQuery || (version && `api-version=${version}`)
    // The portal also gives whole URLs.
    return resource + (/\w\/openai/.test(resource) ? '' : '/openai') + (query && `?${query}`)
  }
}
