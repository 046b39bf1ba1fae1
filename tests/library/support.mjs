// Talks to server.c, as `make test` builds it with the sanitizers.
import assert from 'node:assert/strict'
import { ROOT, setUp, until } from '../program/support.mjs'

export const BUILT = `${ROOT}build/tests/library/`

export function startServer(
  world,
  config = {},
  { program = 'server', db = world.db, descriptors } = {},
) {
  const json = typeof config === 'string' ? config : JSON.stringify(config)
  const limit = descriptors ? `ulimit -n ${descriptors}; ` : ''
  const args = ['-c', `${limit}exec "$0" "$@"`, BUILT + program, db, json]
  const child = world.start(args, { command: 'sh', input: null })
  const text = (field) => (typeof field === 'object' ? JSON.stringify(field) : (field ?? '-'))
  /** The remaining fields of each line that begins with these. */
  const lines = (...start) =>
    child.output.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => line.split('\t'))
      .filter((fields) => start.every((field, index) => fields[index] === field))
      .map((fields) => fields.slice(start.length))
  const server = {
    child,
    lines,
    order: (...fields) => child.stdin.write(`${fields.map(text).join('\t')}\n`),
    /** Waits for so many such lines, and gives them. */
    async count(count, ...start) {
      const isOver = () => child.exitCode !== null && child.stdout.closed
      await until(() => lines(...start).length >= count || isOver())
      assert.ok(lines(...start).length >= count, `no ${start}: ${JSON.stringify(child.output)}`)
      return lines(...start)
    },
    line: async (...start) => (await server.count(1, ...start))[0],
    /** Gives the kind, the text or error, the output and the report. */
    async ask(session, id, ...rest) {
      const earlier = lines('done', session, id).length
      server.order('send', session, id, ...rest)
      return (await server.count(earlier + 1, 'done', session, id)).at(-1)
    },
    async post(command) {
      const earlier = lines('reply').length
      server.order('post', command)
      const [, , kind, error, , json] = (await server.count(earlier + 1, 'reply')).at(-1)
      return kind === '-' ? JSON.parse(json) : `${kind}: ${error}`
    },
    async close() {
      child.stdin.end()
      const { status, stderr } = await child.ended
      assert.deepEqual([status, stderr], [0, ''])
    },
  }
  return server
}

/** A test with a server, which must then close cleanly. */
export const serving = (script, config, body, more) => async (t) => {
  const world = await setUp(t, script)
  const server = startServer(world, config, more)
  await body(server, world, t)
  await server.close()
  assert.deepEqual(world.mock.rejections, [])
}

/** A script that calls the tool that the prompt names, and then repeats the results. */
export function byPrompt({ prompt, step, newResults }) {
  const [name, input = '{}'] = prompt.split(/ (.*)/)
  if (step > 0) return JSON.stringify(newResults.map(({ text }) => text))
  return name.endsWith('.') ? `Said ${prompt}` : { calls: [{ name, input: JSON.parse(input) }] }
}
