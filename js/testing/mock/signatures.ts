/** Signatures that need no state, so that a restarted mock still verifies them. They detect mistakes, not forgery. */
import type { Provider } from '../../runtime/contracts.js'
import type { MockOptions } from './types.js'
import type { Block, Content, Fields } from './wire.js'

const MARK = 'mocksig'

/** A 64-bit hash. It is synchronous, which Web Crypto is not. */
export function digest(text: string): string {
  let low = 0x811c9dc5
  let high = 0x9e3779b9
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i)
    low = Math.imul(low ^ unit, 0x01000193)
    high = Math.imul(((high << 5) | (high >>> 27)) ^ unit, 0x85ebca6b)
  }
  const hex = (half: number) => (half >>> 0).toString(16).padStart(8, '0')
  return hex(low) + hex(high)
}

/** Signs `content` for one provider, and ties it to the digest of what came before. */
export function sign(provider: Provider, content: string, prefix = ''): string {
  return `${MARK}/${digest(`${provider}:${content}`)}/${prefix}`
}

/** Gives 'valid', 'moved' (the right content after another prefix) or 'invalid'. */
export function verify(
  signature: unknown,
  provider: Provider,
  content: string,
  prefix: string,
  options: MockOptions,
) {
  if (typeof signature !== 'string' || signature === '') return 'invalid'
  if (!signature.startsWith(MARK)) return options.foreignSignatures ? 'valid' : 'invalid'
  if (signature === sign(provider, content, prefix)) return 'valid'
  return signature.startsWith(sign(provider, content)) ? 'moved' : 'invalid'
}

export function contentBlocks(content: Content | undefined): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content } as Block] : (content ?? [])
}

function withoutCacheMarks({ cache_control: _mark, ...block }: Fields): unknown {
  if (block.type === 'tool_result')
    block.content = contentBlocks(block.content as Content).map(withoutCacheMarks)
  return Object.entries(block).sort(([a], [b]) => (a < b ? -1 : 1))
}

/**
 * Adds one Anthropic tool or block to a prefix digest. Going block by block makes it blind to what the API also
 * ignores: cache marks, a string in place of one text block, and where messages of one role are divided.
 */
export function extendPrefix(prefix: string, role: string, block: Fields): string {
  return digest(prefix + role + JSON.stringify(withoutCacheMarks(block)))
}
