/** The parts of a user's message, as the parts of a prompt. */
import type { ContentPart } from '../runtime/events.js'
import { checkNames, type Fields } from './call.js'
import { invalid } from './errors.js'

/** A browser takes a file's type from its name, so the bytes have the last word. */
const SIGNATURES = [
  [/^.PNG\r\n/, 'image/png'],
  [/^\xff\xd8\xff/, 'image/jpeg'],
  [/^GIF8[79]a/, 'image/gif'],
  [/^RIFF.{4}WEBP/s, 'image/webp'],
  [/^\s*%PDF-/, 'application/pdf'],
] as const
const DATA_HEAD = /^data:([^,]{0,400}?)(; *base64)?,/i
const SIGNATURE_BASE64 = 1368

/** One character for each byte. */
function percentDecoded(text: string): string {
  const escaped = text.toWellFormed().replace(/\P{ASCII}+/gu, encodeURIComponent)
  return escaped.replace(/%([\da-f]{2})/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  )
}

function base64Decoded(data: string): string {
  try {
    return atob(data)
  } catch {
    throw invalid("a file's `url` says base64, and is not")
  }
}

function typeOf(data: string, declared: string): string {
  const head = base64Decoded(data.slice(0, SIGNATURE_BASE64))
  const known = SIGNATURES.find(([signature]) => signature.test(head))
  if (known) return known[1]
  if (declared === 'application/pdf' && head.includes('%PDF-')) return declared
  if (/^(text\/|application\/json\b)/i.test(declared)) return declared
  // The core refuses it, by name, unless it is text.
  return `text/plain${/;\s*charset=[^;]*/i.exec(declared)?.[0] ?? ''}`
}

function utf8Text(data: string): string | undefined {
  const bytes = Uint8Array.from(base64Decoded(data), (character) => character.charCodeAt(0))
  try {
    return bytes.includes(0) ? undefined : new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    return undefined
  }
}

/** Fetching it would let any user make the server call any address, so the model gets the link. */
function linkPart(url: string, name: string | undefined): ContentPart {
  const named = name === undefined ? '' : ` ${JSON.stringify(name)}`
  return { type: 'text', text: `[Attached link${named}, not opened: ${new URL(url).href}]` }
}

function filePart({ url, mediaType, filename }: Fields): ContentPart {
  if (typeof url !== 'string') throw invalid('a file needs a `url`')
  if (typeof (filename ?? '') !== 'string') throw invalid("a file's `filename` must be a string")
  const name = (filename as string | undefined) || undefined
  if (/^https?:/i.test(url) && URL.canParse(url)) return linkPart(url, name)
  const [head, inUrl = '', isBase64] = DATA_HEAD.exec(url) ?? []
  if (!head) throw invalid("a file's `url` must begin with data:, http: or https:")
  const bytes = percentDecoded(url.slice(head.length))
  const data = isBase64 ? bytes.replace(/\s+/g, '') : btoa(bytes)
  const isVague = /^(application\/octet-stream)?$/i.test(inUrl)
  const mimeType = typeOf(data, isVague && typeof mediaType === 'string' ? mediaType : inUrl)
  // Text with no name, as from a paste, is part of the message.
  const text = !name && mimeType.startsWith('text/') && utf8Text(data)
  return text ? { type: 'text', text } : { type: 'file', mimeType, data, ...(name && { name }) }
}

export function promptParts(part: Fields): ContentPart[] {
  checkNames('a message has no kind of part', [String(part.type)], ['text', 'file'])
  if (part.type === 'file') return [filePart(part)]
  return part.text === '' ? [] : [{ type: 'text', text: part.text as string }]
}
