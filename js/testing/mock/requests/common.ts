/** Rules and helpers that hold for all three APIs. */

import { demand, Rejection } from '../errors.js'
import type { Medium, SeenMessage } from '../types.js'
import type { Body, Fields, WireFile } from '../wire.js'

const LONE_SURROGATE = /\p{Surrogate}/u
const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp']

export const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
export const matches = (pattern: RegExp, value: unknown) =>
  typeof value === 'string' && pattern.test(value)

/** Gives undefined for what is not JSON. */
export function parseOrUndefined(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '')
  } catch {
    return undefined
  }
}

export function parseBody(bytes: Uint8Array): Body {
  let body: unknown
  try {
    body = JSON.parse(new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes))
  } catch (error) {
    throw new Rejection(`The request body is not valid JSON in UTF-8: ${(error as Error).message}`)
  }
  demand(isObject(body), 'The request body must be a JSON object.')
  return body as Body
}

export function checkUnicode(body: Body): void {
  const pending: unknown[] = [body]
  while (pending.length > 0) {
    const value = pending.pop()
    if (typeof value === 'string') {
      demand(
        !LONE_SURROGATE.test(value),
        'The request body is not valid JSON: lone surrogate in string',
      )
    } else if (typeof value === 'object' && value !== null) {
      for (const [key, member] of Object.entries(value)) pending.push(key, member)
    }
  }
}

export function checkFields(object: object, known: string[], path = ''): void {
  for (const field of Object.keys(object)) {
    demand(known.includes(field), `${path}${field}: Extra inputs are not permitted`)
  }
}

export function checkToolNames(names: string[], maxLength: number): void {
  const pattern = new RegExp(`^[a-zA-Z0-9_-]{1,${maxLength}}$`)
  for (const [index, name] of names.entries()) {
    demand(
      matches(pattern, name),
      `tools.${index}.name: String should match pattern '${pattern.source}'`,
    )
  }
  demand(new Set(names).size === names.length, 'tools: Tool names must be unique.')
}

const isBase64 = (data: string) => matches(/^[A-Za-z0-9+/]+={0,2}$/, data) && data.length % 4 === 0

export function checkPdf({ mimeType = '', data = '' }: Medium, path: string): void {
  demand(mimeType === 'application/pdf', `${path}: the media type should be 'application/pdf'`)
  demand(
    isBase64(data) && atob(data.slice(0, 1368)).includes('%PDF-'),
    `${path}: The PDF specified was not valid.`,
  )
}

/** OpenAI's form of a file, on both of its APIs. */
export const fileOf = ({ filename, file_data }: WireFile): Medium => ({
  ...imageOfUrl(file_data),
  name: filename,
})

export function checkFile(file: WireFile, path: string): void {
  if (file.file_id || file.file_url) return
  demand(matches(/./, file.filename), `Missing required parameter: '${path}.filename'.`)
  checkPdf(fileOf(file), `${path}.file_data`)
}

export function checkImage({ mimeType = '', data = '' }: Medium, path: string): void {
  demand(
    IMAGE_TYPES.includes(mimeType),
    `${path}: image media type should be one of ${IMAGE_TYPES.join(', ')}`,
  )
  demand(isBase64(data), `${path}: invalid base64 image data`)
}

export function imageOfUrl(url: string): Medium {
  const head = /^data:([^;,]*);base64,/.exec(url)
  return head ? { mimeType: head[1], data: url.slice(head[0].length) } : { url }
}

export function checkImageUrl(url: string, path: string): void {
  if (!matches(/^https?:/, url)) checkImage(imageOfUrl(url), path)
}

/** One message of the provider-neutral view. */
export function message(role: string, fields: Partial<SeenMessage> = {}): SeenMessage {
  return { role, text: '', texts: [], images: [], files: [], thinking: [], calls: [], ...fields }
}
