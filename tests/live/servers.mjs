// Starts llama-server and Ollama on loopback. mk/live.mk names the programs and the model.
import assert from 'node:assert/strict'
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { freePort } from '../support/port.mjs'

export const MODEL = 'smollm2'

function setting(name) {
  assert.ok(process.env[name], `${name} is not set. Run \`make test-live\`.`)
  return process.env[name]
}

export const modelFile = () => resolve(setting('LIVE_MODEL'))
const templateFile = (name) => fileURLToPath(new URL(`model/${name}`, import.meta.url))

/** A server that can be stopped, and started again on the same port. Its home is a new folder. */
async function launch(describe) {
  const port = await freePort()
  const home = mkdtempSync(join(tmpdir(), 'cairn-server-'))
  const { command, args, env, signal } = describe(port)
  let child
  let ended

  const isReady = () =>
    fetch(`${server.url}/v1/models`).then(
      (response) => response.text().then(() => response.ok),
      () => false,
    )
  const server = {
    url: `http://127.0.0.1:${port}`,
    home,
    env: { PATH: process.env.PATH, HOME: home, ...env },
    log: '',
    async start() {
      child = spawn(command, args, { env: server.env, stdio: ['ignore', 'ignore', 'pipe'] })
      ended = once(child, 'exit')
      child.stderr.setEncoding('utf8').on('data', (text) => {
        server.log += text
      })
      await once(child, 'spawn')
      while (!(await isReady())) {
        assert.equal(child.exitCode ?? child.signalCode, null, `${command} ended:\n${server.log}`)
        await sleep(50)
      }
    },
    async stop() {
      child.kill(signal)
      await ended
    },
    async [Symbol.asyncDispose]() {
      await server.stop()
      rmSync(home, { recursive: true, force: true })
    },
  }
  await server.start()
  return server
}

export async function startLlama({ window = 2048 } = {}) {
  const server = await launch((port) => ({
    command: setting('LLAMA_SERVER'),
    args: [
      ...['--host', '127.0.0.1', '--port', port, '--model', modelFile(), '--ctx-size', window],
      ...['--jinja', '--chat-template-file', templateFile('template.jinja'), '--temp', 0],
    ],
    signal: 'SIGKILL',
  }))
  // It refuses a prompt that is too long.
  return Object.assign(server, { window, truncatedSince: () => false })
}

/** Ollama with no model yet. `run` is its command line. */
export async function startEmptyOllama(window) {
  const server = await launch((port) => ({
    command: setting('OLLAMA'),
    args: ['serve'],
    env: {
      OLLAMA_HOST: `127.0.0.1:${port}`,
      OLLAMA_CONTEXT_LENGTH: window,
      OLLAMA_NO_CLOUD: 1,
      // Only its debugging log admits that it dropped messages.
      OLLAMA_DEBUG: 1,
    },
    // SIGKILL would leave the process that runs the model behind.
    signal: 'SIGTERM',
  }))
  const run = (...args) => promisify(execFile)(setting('OLLAMA'), args, { env: server.env })
  return Object.assign(server, {
    run,
    create(lines, ...args) {
      const file = join(server.home, 'Modelfile')
      writeFileSync(file, lines.join('\n'))
      return run('create', MODEL, '--file', file, ...args)
    },
    truncatedSince: (offset) => /truncating input (messages|prompt)/.test(server.log.slice(offset)),
  })
}

/** Without `tools` the model keeps its own template, which has none. */
export async function startOllama({ window, tools = true } = {}) {
  const server = await startEmptyOllama(window)
  try {
    await server.create([
      `FROM ${modelFile()}`,
      // The OpenAI routes override a model's temperature, but not this.
      'PARAMETER top_k 1',
      // The default penalty keeps the model from copying a call out of its prompt.
      'PARAMETER repeat_penalty 1',
      tools ? readFileSync(templateFile('Modelfile'), 'utf8') : '',
    ])
  } catch (error) {
    await server[Symbol.asyncDispose]()
    throw error
  }
  return Object.assign(server, { window: window ?? 4096 })
}

export const SERVERS = { llama: startLlama, ollama: startOllama }
