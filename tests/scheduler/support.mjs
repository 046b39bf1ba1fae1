import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { NodeSql } from 'cairn-agent/node'
import { until } from '../http/client.mjs'

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))

/** A store that notes each transaction in `log`, and throws for those that `fails` picks. */
export function notedSql(path = ':memory:', fails = () => false) {
  const sql = new NodeSql(path)
  const log = []
  return {
    log,
    shared: sql.shared,
    lock: (name) => sql.lock(name),
    transaction(kind, operation, statements) {
      const writes = statements.some(([text]) => !text.startsWith('SELECT'))
      const entry = { kind, operation, writes, statements }
      log.push(entry)
      if (fails(entry)) throw new Error('the disk is away')
      return sql.transaction(kind, operation, statements)
    },
  }
}

/** A tool whose calls wait until the test ends them. */
export function heldTool(definition = {}) {
  const calls = []
  const run = (_input, context) => {
    const call = { ...context, ...Promise.withResolvers() }
    calls.push(call)
    return call.promise
  }
  return {
    calls,
    tool: { description: 'Pays.', run, ...definition },
    started: (count) => until(() => calls.length >= count),
  }
}

export function sendToEach(agent, count, prompt = 'Go.') {
  return Promise.all(times(count, (index) => agent.session(`s${index}`).send(prompt)))
}

export const textsOf = (replies) => Promise.all(replies.map((reply) => reply.text()))

/** Runs worker.mjs in a process of its own. `prefix` is shell that runs before it. */
export function startWorker(t, settings, prefix = '') {
  const script = fileURLToPath(new URL('worker.mjs', import.meta.url))
  const command = [process.execPath, '--no-warnings', script, JSON.stringify(settings)]
  const child = spawn('sh', ['-c', `${prefix} exec "$@"`, 'sh', ...command], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const exited = once(child, 'exit')
  let output = ''
  child.stdout.on('data', (chunk) => (output += chunk))
  t.after(() => child.kill('SIGKILL'))
  return { child, exited, said: (word) => until(() => output.includes(word)), output: () => output }
}
