/** Refuses what the options say that this server or model lacks: tools, images, PDFs, or fields by name. */

import type { Refusal } from '../errors.js'
import { Rejection } from '../errors.js'
import { serverOf } from '../servers/index.js'
import type { MockOptions, MockRequest } from '../types.js'
import type { Body } from '../wire.js'

export type Path = (string | number)[]

const OPAQUE = ['parameters', 'input_schema', 'schema']

/** The path to the first field with one of `names`, outside schemas and calls' input. */
function findField(value: unknown, names: readonly string[], path: Path = []): Path | undefined {
  if (typeof value !== 'object' || value === null) return undefined
  for (const [key, member] of Object.entries(value)) {
    const here = [...path, Array.isArray(value) ? Number(key) : key]
    if (names.includes(key)) return here
    if (OPAQUE.includes(key) || (key === 'input' && path.length > 0)) continue
    const found = findField(member, names, here)
    if (found) return found
  }
  return undefined
}

function unknownField(path: Path, { provider, body }: MockRequest): Refusal {
  if (provider !== 'claude') {
    const param = path.join('.').replace(/\.(\d+)/g, '[$1]')
    return { message: `Unknown parameter: '${param}'.`, param, code: 'unknown_parameter' }
  }
  // Anthropic's paths hold the tag of each union on the way.
  const tagged = path
    .join('.')
    .replace(/^tools\.\d+/, '$&.custom')
    .replace(/^thinking(?=\.)/, `$&.${body.thinking?.type}`)
  return { message: `${tagged}: Extra inputs are not permitted` }
}

const noTools = ({ model }: Body): Refusal => ({ message: `${model} does not support tools` })

function refuse({ message = '', ...details }: Refusal): never {
  throw new Rejection(message, details)
}

export function checkFeatures(request: MockRequest, options: MockOptions): void {
  const server = serverOf(options)
  const names = options.unknownFields ?? server.unknownFields
  const path = names && findField(request.body, names)
  if (path) refuse((server.unknownField ?? unknownField)(path, request))
  if (options.noTools && request.body.tools?.length)
    refuse((server.noTools ?? noTools)(request.body))
  server.check?.(request, options)
}

/** Needs the request's view. */
export function checkMedia({ images, files, provider }: MockRequest, options: MockOptions): void {
  const refusal = serverOf(options).noFiles?.[provider]
  if (files.length > 0 && (refusal || options.noFiles))
    refuse({ message: refusal ?? 'This model does not take PDF input.' })
  if (!options.noImages || images.length === 0) return
  refuse(serverOf(options).noImages?.() ?? { message: 'This model does not take images.' })
}
