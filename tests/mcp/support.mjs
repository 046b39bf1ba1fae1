// The program with MCP servers in its settings file.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { jsonLines, setUp } from '../program/support.mjs'

export const TOKEN = 'mcp-token-0123456789'
export const pathOf = (specifier) => fileURLToPath(import.meta.resolve(specifier))
export const call = (name, input = {}) => ({ name: `mcp__${name}`, input })
export const cell = (code) => ({
  name: 'exec',
  input: { code: `// @exec: {"yield_time_ms": 60000}\n${code}` },
})

export const setUpServers = async (t, script) => withServers(await setUp(t, script))

export function withServers(world) {
  const settings = join(world.home, '.config/cairn')
  const log = join(world.home, 'heard.jsonl')
  mkdirSync(settings, { recursive: true })
  return Object.assign(world, {
    settings,
    configure: (mcpServers, more) =>
      writeFileSync(
        join(settings, 'config.json'),
        JSON.stringify({ mcpServers, ...more }, null, 2),
      ),
    /** The settings of unruly.mjs in that mode. */
    unruly: (mode = 'usual', more) => ({
      command: process.execPath,
      args: [pathOf('./unruly.mjs'), log, mode],
      ...more,
    }),
    /** The messages that it was sent with that method, each with its `pid`. */
    heard: (method) =>
      (existsSync(log) ? jsonLines(readFileSync(log, 'utf8')) : []).filter(
        (message) => message.method === method,
      ),
    offered: () =>
      world.mock.last.tools.map(({ name }) => name).filter((name) => name.startsWith('mcp__')),
    /** `[status, output]` for each call of the latest session. */
    outcomes: async () =>
      (await world.events())
        .filter(({ type }) => type === 'tool.result')
        .map(({ status, output }) => [status, output.content?.[0]?.text ?? output]),
  })
}

/** Serves `handle` on loopback, and gives the URL. */
export async function listen(t, handle) {
  const server = createServer(handle)
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  t.after(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}/mcp`
}
