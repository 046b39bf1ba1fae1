// Refuses what the options say that this server or model lacks: tools, images, PDFs, or fields by name.
import { Rejection } from '../errors.mjs'
import { serverOf } from '../servers/index.mjs'

const OPAQUE = ['parameters', 'input_schema', 'schema']

/** The path to the first field with one of `names`, outside schemas and calls' input. */
function findField(value, names, path = []) {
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

function unknownField(path, { provider, body }) {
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

const noTools = ({ model }) => ({ message: `${model} does not support tools` })

function refuse({ message, ...details }) {
  throw new Rejection(message, details)
}

export function checkFeatures(request, options) {
  const server = serverOf(options)
  const names = options.unknownFields ?? server.unknownFields
  const path = names && findField(request.body, names)
  if (path) refuse((server.unknownField ?? unknownField)(path, request))
  if (options.noTools && request.body.tools?.length > 0)
    refuse((server.noTools ?? noTools)(request.body))
  server.check?.(request, options)
}

/** Needs the request's view. */
export function checkMedia({ images, files, provider }, options) {
  const refusal = serverOf(options).noFiles?.[provider]
  if (files.length > 0 && (refusal || options.noFiles))
    refuse({ message: refusal ?? 'This model does not take PDF input.' })
  if (!options.noImages || images.length === 0) return
  refuse(serverOf(options).noImages?.() ?? { message: 'This model does not take images.' })
}
