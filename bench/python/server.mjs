// The model on loopback, and a Python process that talks to it. Only that process is on the clock.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { admit } from '../../dist/testing/mock/requests/index.js'
import { CONTEXT_WINDOW, INSTRUCTIONS, KEY, MAX_OUTPUT_TOKENS, MODELS } from '../agent/settings.mjs'

const HERE = fileURLToPath(new URL('.', import.meta.url))
const PYTHON = fileURLToPath(new URL('../../build/python/bench', import.meta.url))
const TIMEOUT_MS = 900_000

const CRLF = Buffer.from('\r\n')
const chunked = (parts) =>
  Buffer.concat(parts.flatMap((part) => [Buffer.from(part.length.toString(16)), CRLF, part, CRLF]))

/** A request's body in provider-neutral form. */
export function describe(provider, bytes) {
  const request = { provider, bytes, body: JSON.parse(bytes.toString()) }
  admit(request, { strict: false })
  return request
}

/** Gives the lines of JSON that the process prints. It inherits no key, proxy or tracing setting. */
export async function runPython(args, directory) {
  const { stdout } = await promisify(execFile)(PYTHON, args, {
    cwd: directory,
    env: { HOME: directory, PATH: process.env.PATH, PYTHONPATH: HERE },
    timeout: TIMEOUT_MS,
    maxBuffer: 1 << 26,
  })
  return stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
}

/**
 * Runs a script of this folder, with `job` and the model's settings in job.json. `respond(body)` gives
 * `{events, stalls?}`. Each event is an HTTP chunk, and a reply is one write, so every lane reads it alike.
 */
export async function runWithModel({ script, job, provider, respond }, directory) {
  let fault
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await buffer(request).catch(() => undefined)
    if (!body) return // The turn was cancelled.
    try {
      const { events, stalls } = respond(body)
      response.writeHead(200, { 'content-type': 'text/event-stream' })
      // Node would make one chunk of all that is written in a tick, so these are framed here.
      response.chunkedEncoding = false
      if (stalls) response.write(chunked(events))
      else response.end(chunked([...events, Buffer.alloc(0)]))
    } catch (error) {
      fault ??= error
      response.writeHead(400).end(JSON.stringify({ error: { message: error.message } }))
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const settings = {
    origin: `http://127.0.0.1:${server.address().port}`,
    key: KEY,
    model: MODELS[provider],
    instructions: INSTRUCTIONS,
    max_tokens: MAX_OUTPUT_TOKENS,
    context_window: CONTEXT_WINDOW,
  }
  try {
    await writeFile(join(directory, 'job.json'), JSON.stringify({ ...job, settings }))
    const profile = process.env.BENCH_PROFILE ? [process.env.BENCH_PROFILE] : []
    const output = await runPython([join(HERE, script), ...profile], directory)
    if (fault) throw fault
    return output
  } finally {
    server.close().closeAllConnections()
  }
}
