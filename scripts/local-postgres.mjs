// A throwaway Postgres on loopback, for the tests, the benchmarks and examples/fleet.
//
//   const server = await startPostgres()
//   const pool = new pg.Pool({ connectionString: server.url })
//
// It keeps no process alive. It is stopped and its files are removed when this process ends, in any way.
import { execFileSync, spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { freePort } from '../tests/support/port.mjs'

// Postgres and PgBouncer both refuse to run as root.
const NOBODY = 'nobody'
const isRoot = process.getuid() === 0
const idOfNobody = (flag) => Number(execFileSync('id', [flag, NOBODY]))
const account = isRoot ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : {}

/** The one that `make postgres` has fetched, or else the system's. */
function findTool(name) {
  const fetched = fileURLToPath(new URL(`../build/tools/${name}`, import.meta.url))
  const onPath = (process.env.PATH ?? '').split(':').map((folder) => join(folder, name))
  const path = [fetched, ...onPath].find(fs.existsSync)
  if (!path) throw new Error(`${name} is missing. Run \`make postgres\` in the checkout's root.`)
  return path
}

// Reads the server's process id whenever that changes, and cleans up when its input ends.
const WATCHDOG = `while read -r line; do pid=$line; done
[ -n "$pid" ] && kill -s "$2" "$pid" && for try in $(seq 50); do kill -0 "$pid" || break; sleep 0.1; done
rm -rf "$1"`

/** A server's process and its temporary folder. `quit` is the signal that ends it at once. */
class Daemon {
  folder = fs.mkdtempSync(join(tmpdir(), 'cairn-postgres-'))
  #log = join(this.folder, 'log')
  #watchdog
  #child
  #quit

  constructor(quit) {
    this.#quit = quit
    if (isRoot) fs.chownSync(this.folder, account.uid, account.gid)
    const options = { detached: true, stdio: ['pipe', 'ignore', 'ignore'] }
    this.#watchdog = spawn('sh', ['-c', WATCHDOG, 'sh', this.folder, quit.slice(3)], options)
    this.#watchdog.unref()
    this.#watchdog.stdin.unref()
  }

  get pid() {
    return this.#child?.pid
  }

  log = () => fs.readFileSync(this.#log, 'utf8')

  write(name, text) {
    const path = join(this.folder, name)
    fs.writeFileSync(path, text, { mode: 0o600 })
    if (isRoot) fs.chownSync(path, account.uid, account.gid)
    return path
  }

  /** Resolves once the program has printed something that matches `ready`. */
  async start(program, args, ready, options) {
    if (this.#child) throw new Error(`${basename(program)} is running already`)
    const output = fs.openSync(this.#log, 'a')
    const from = this.log().length
    // In a group of its own, so that it outlasts Ctrl-C for as long as its clients drain.
    const stdio = ['ignore', output, output]
    const child = spawn(program, args, { cwd: this.folder, detached: true, stdio, ...options })
    fs.closeSync(output)
    await once(child, 'spawn')
    child.unref()
    this.#child = child
    this.#watchdog.stdin.write(`${child.pid}\n`)
    child.on('exit', () => {
      this.#child = undefined
      this.#watchdog.stdin.write('\n')
    })
    while (!ready.test(this.log().slice(from))) {
      if (!this.#child) throw new Error(`${basename(program)} failed:\n${this.log().slice(from)}`)
      await sleep(10)
    }
  }

  async stop(signal = this.#quit) {
    if (!this.#child) return
    this.#child.ref()
    this.#child.kill(signal)
    await once(this.#child, 'exit')
  }

  async close() {
    await this.stop()
    if (this.#watchdog.stdin.writableEnded) return
    this.#watchdog.ref()
    this.#watchdog.stdin.end()
    await once(this.#watchdog, 'exit')
  }
}

/** `settings` are those of postgresql.conf. Without any, it is as durable as a default server. */
export async function startPostgres(settings = {}) {
  const bin = execFileSync(findTool('pg_config'), ['--bindir'], { encoding: 'utf8' }).trim()
  const daemon = new Daemon('SIGQUIT')
  const password = randomBytes(12).toString('hex')
  const options = { ...account, cwd: daemon.folder, env: { LC_ALL: 'C', TZ: 'GMT' } }
  const owner = ['--username=postgres', `--pwfile=${daemon.write('password', password)}`]
  const cluster = ['--pgdata=data', '--auth=scram-sha-256', '--encoding=UTF8', '--no-sync']
  execFileSync(join(bin, 'initdb'), [...owner, ...cluster], {
    ...options,
    stdio: ['ignore', 'ignore', 'inherit'],
  })

  const port = await freePort()
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', ...settings }
  const args = ['-D', 'data', ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)]
  const start = () => daemon.start(join(bin, 'postgres'), args, /ready to accept conn/, options)
  const stop = () => daemon.stop('SIGINT')
  await start()
  return {
    url: `postgresql://postgres:${password}@127.0.0.1:${port}/postgres`,
    /** Where `psql` and `pg_dump` are. */
    bin,
    /** The postmaster's process id, while it runs. */
    get pid() {
      return daemon.pid
    },
    log: daemon.log,
    /** A fast shutdown: it ends the connections and writes a checkpoint. */
    stop,
    /** An immediate shutdown: what was not in the WAL's files is lost, and `start` must recover. */
    crash: () => daemon.stop(),
    /** On the same files and port. */
    start,
    restart: () => stop().then(start),
    close: () => daemon.close(),
  }
}

/** A PgBouncer in transaction mode in front of `url`. `settings` are those of pgbouncer.ini. */
export async function startPgBouncer(url, settings = {}) {
  const daemon = new Daemon('SIGKILL')
  const address = new URL(url)
  const all = {
    listen_addr: '127.0.0.1',
    listen_port: await freePort(),
    unix_socket_dir: '',
    pool_mode: 'transaction',
    auth_type: 'scram-sha-256',
    auth_file: daemon.write('users', `"${address.username}" "${address.password}"\n`),
    ...(isRoot && { user: NOBODY }),
    ...settings,
  }
  const lines = [
    ...['[databases]', `* = host=${address.hostname} port=${address.port}`, '[pgbouncer]'],
    ...Object.entries(all).map(([name, value]) => `${name} = ${value}`),
  ]
  const file = daemon.write('pgbouncer.ini', `${lines.join('\n')}\n`)
  await daemon.start(findTool('pgbouncer'), [file], /process up/)
  address.port = all.listen_port
  return { url: address.href, log: daemon.log, close: () => daemon.close() }
}
