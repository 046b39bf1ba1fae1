// Runs the built program in a folder of its own, against a served mock.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'

export const ROOT = fileURLToPath(new URL('../../', import.meta.url))
export const PROGRAM = join(ROOT, 'build', process.env.CAIRN_TEST_PROGRAM ?? 'cairn')
export const KEY = 'sk-test-0123456789abcdef'
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
)
export const QUICK_RETRIES = ['--config', '{"limits":{"backoff_ms":1,"attempts":2}}']

export const IS_LINUX = process.platform === 'linux'
/** The options of a test that needs `what`. */
export const onLinux = (what) => ({ skip: !IS_LINUX && `only Linux has ${what}` })

/** A command that ignores SIGTERM, and writes its number to the file `pid`. */
export const IGNORE_TERM = `sh -c 'trap "" TERM; echo $$ > pid; sleep 600' | cat`
/** A command that names the descriptors it has, beyond the standard streams. */
export const LIST_DESCRIPTORS = 'for n in {3..99}; do [ ! -e /dev/fd/$n ] || echo "has $n"; done'

export const bash = (command, more) => ({ name: 'bash', input: { command, ...more } })
export const reading = (path, more) => ({ name: 'read', input: { path, ...more } })
export const writing = (path, content) => ({ name: 'write', input: { path, content } })
export const editing = (path, old_text, new_text, more) => ({
  name: 'edit',
  input: { path, old_text, new_text, ...more },
})

/** A script that makes `calls`, and then says "Done." */
export const calling =
  (...calls) =>
  (request) =>
    request.step === 0 ? { calls } : 'Done.'

export async function until(condition, describe = () => `${condition}`) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(10)) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${await describe()}`)
  }
}

/** A zombie, which an init process may be slow to reap, is not alive. */
export function isAlive(pid) {
  try {
    process.kill(Number(pid), 0)
    return !IS_LINUX || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

function start(command, args, { cwd, env, input }) {
  const stdio = [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe']
  const child = spawn(command, args, { cwd, env, stdio })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text
    })
  }
  child.stdin?.on('error', () => {})
  if (input !== null) child.stdin?.end(input)
  const ended = once(child, 'close').then(([status, signal]) => {
    assert.doesNotMatch(output.stderr, /Sanitizer|runtime error/)
    return { status, signal, ...output }
  })
  return Object.assign(child, { output, ended })
}

/** `options` are those of `serve`, and `mock` for those of `scriptedModel`. */
export async function setUp(t, script = 'Hello.', { mock: mockOptions, ...options } = {}) {
  const mock = scriptedModel(script, { key: KEY, ...mockOptions })
  const server = await serve(mock, options)
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'cairn-')))
  const folder = join(home, 'work')
  const children = []
  mkdirSync(folder)
  t.after(async () => {
    for (const child of children) child.kill('SIGKILL')
    await server.close()
    rmSync(home, { recursive: true, force: true, maxRetries: 5 })
  })

  const db = join(home, 'sessions.db')
  const env = { PATH: process.env.PATH, HOME: home, CAIRN_DB: db, ...server.env }
  const world = {
    mock,
    server,
    home,
    folder,
    db,
    env,
    /** `more` has `env` to add, `cwd`, `command`, and `input`, which if null is left open. */
    start(args, more = {}) {
      const settings = { cwd: folder, ...more, env: { ...env, ...more.env } }
      children.push(start(more.command ?? PROGRAM, args, settings))
      return children.at(-1)
    },
    cairn: (args, more) => world.start(args, more).ended,
    /** Expects success, and gives stdout. */
    async ok(args, more) {
      const { status, stdout, stderr } = await world.cairn(args, more)
      assert.equal(status, 0, stderr)
      assert.deepEqual(mock.rejections, [])
      return stdout
    },
    /** Expects an exit with `status`, no output and one error that matches `pattern`. */
    async refused(args, status, pattern, more) {
      const result = await world.cairn(args, more)
      const errors = result.stderr.split('\n').filter((line) => line.startsWith('cairn: '))
      assert.deepEqual(
        [result.status, result.stdout, errors.length],
        [status, '', 1],
        result.stderr,
      )
      assert.match(errors[0], pattern)
    },
    /** Has the model make `calls`, and gives the results that it is sent. */
    use: (...calls) => world.useInSteps(calls),
    /** The same with a reply for each list of calls. Gives the results of the last. */
    async useInSteps(...replies) {
      mock.script(({ step }) => (step < replies.length ? { calls: replies[step] } : 'Done.'))
      await world.ok(['run', '--yes', 'Go.'])
      return mock.last.newResults
    },
    events: async (...args) =>
      jsonLines(await world.ok(['log', '--json', ...args])).map((line) => line.event),
    path: (name) => join(folder, name),
    has: (name) => existsSync(world.path(name)),
    read: (name, encoding = 'utf8') => readFileSync(world.path(name), encoding),
    write(name, content, settings) {
      mkdirSync(dirname(world.path(name)), { recursive: true })
      writeFileSync(world.path(name), content, settings)
    },
    /** Waits for a command to write a line to a file, and gives it. */
    async lineOf(name) {
      await until(() => world.has(name) && world.read(name).endsWith('\n'))
      return world.read(name).trim()
    },
  }
  return world
}

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
