/** Refuses a mistake in a script or in the options, and says where it is. */
import { HostFailure, refuseUnknown } from '../../runtime/failure.js'
import { KINDS } from './errors.js'
import { isObject } from './requests/common.js'
import { serverOf } from './servers/index.js'
import type { MockOptions, Script, ScriptedBlock, ScriptedCall, ScriptedReply } from './types.js'

type Check = (value: unknown, path: string) => void

export function mistake(message: string): HostFailure {
  return new HostFailure(message, 'configuration')
}

const is =
  (wanted: string, test: (value: unknown) => boolean): Check =>
  (value, path) => {
    if (!test(value)) throw mistake(`${path} must be ${wanted}`)
  }

const oneOf = (...names: string[]) =>
  is(`one of ${names.join(', ')}`, (value) => names.includes(value as string))

const listOf =
  (check: Check): Check =>
  (list, path) => {
    if (!Array.isArray(list)) throw mistake(`${path} must be a list`)
    for (const [index, value] of list.entries()) check(value, `${path}[${index}]`)
  }

/** With `Shape`, the compiler keeps the table in step with the type. */
function record<Shape>(fields: Record<keyof Shape, Check>, ...required: string[]): Check {
  const checks: Record<string, Check> = fields
  return (value, path) => {
    if (!isObject(value)) throw mistake(`${path} must be an object`)
    refuseUnknown(path, value, Object.keys(checks))
    for (const [name, check] of Object.entries(checks)) {
      if (value[name] !== undefined || required.includes(name))
        check(value[name], `${path}.${name}`)
    }
  }
}

const isGate = (value: unknown) => isObject(value) && typeof value.arrive === 'function'
const anything: Check = () => {}
const text = is('a string', (value) => typeof value === 'string')
const flag = is('true or false', (value) => typeof value === 'boolean')
const count = is('a number, 0 or more', (value) => typeof value === 'number' && value >= 0)
const object = is('an object', isObject)
const deltas = is('a string or a list of strings', (value) =>
  [value].flat().every((delta) => typeof delta === 'string' || isGate(delta)),
)
const kind = oneOf(...Object.keys(KINDS))
const namedPoint = oneOf('head', 'start', 'thinking', 'signature', 'text', 'call', 'end')
const point: Check = (value, path) => Number.isInteger(value) || namedPoint(value, path)
const pages = listOf(record({ url: text, title: text }, 'url'))
const search = record({ query: text, results: pages }, 'query')

function failure(own: Record<string, Check>): Check {
  const details = record({
    kind,
    status: count,
    type: anything,
    code: anything,
    param: anything,
    message: text,
    ...own,
  })
  return (value, path) =>
    (isObject(value) ? details : typeof value === 'number' ? count : kind)(value, path)
}

const call = record<ScriptedCall>(
  { name: text, input: anything, id: text, json: deltas, raw: deltas, index: count },
  'name',
)

const block = record<ScriptedBlock>({
  thinking: deltas,
  unsigned: flag,
  redacted: flag,
  text: deltas,
  phase: text,
  citations: pages,
  search,
  call,
  native: object,
})

const reply = record<ScriptedReply>({
  text: deltas,
  calls: listOf(call),
  thinking: deltas,
  search,
  citations: pages,
  blocks: listOf(block),
  stop: text,
  usage: record({
    input: count,
    output: count,
    cacheRead: count,
    cacheWrite: count,
    reasoning: count,
  }),
  raw: is('a string or bytes', (value) => typeof value === 'string' || ArrayBuffer.isView(value)),
  http: failure({ body: anything }),
  headers: object,
  error: failure({ at: point }),
  cut: point,
  cutBytes: count,
  reset: flag,
  stall: point,
  ping: count,
  hold: record({ gate: is('a gate()', isGate), at: point }, 'gate'),
  delay: count,
  pace: count,
  chunk: (value, path) =>
    ['number', 'function'].includes(typeof value) || oneOf('event', 'whole')(value, path),
})

const options = record<MockOptions>({
  provider: oneOf('claude', 'codex', 'chat'),
  model: text,
  key: text,
  contextWindow: count,
  maxRequestBytes: count,
  foreignSignatures: flag,
  strict: flag,
  chatReasoning: oneOf('reasoning_content', 'reasoning', 'reasoning_details'),
  refuseUpgrade: count,
  server: text,
  models: listOf(text),
  outputLimit: count,
  reserveOutput: flag,
  unknownFields: listOf(text),
  noTools: flag,
  noImages: flag,
  noFiles: flag,
  noThinking: flag,
  unverified: flag,
  workspace: text,
  usageStyle: oneOf(
    'in_choice',
    'x_groq',
    'reasoning_apart',
    'zero_start',
    'guessed_start',
    'zero_end',
  ),
})

export function checkReply(given: unknown, path = 'reply'): ScriptedReply {
  if (typeof given === 'string') return { text: given }
  if (given === undefined) throw mistake('the script has no reply for this request')
  if (!isObject(given) || 'then' in given)
    throw mistake(`${path} must be a string, or an object such as {calls: [{name, input}]}`)
  reply(given, path)
  return given
}

/** What a function will give is checked when it does. */
export function checkScript(script: Script): Script {
  const isList = Array.isArray(script)
  for (const [index, entry] of (isList ? script : [script]).entries()) {
    if (typeof entry !== 'function')
      checkReply(entry ?? null, isList ? `script[${index}]` : 'script')
  }
  return script
}

export function checkOptions(given: MockOptions): void {
  options(given, 'options')
  serverOf(given)
}
