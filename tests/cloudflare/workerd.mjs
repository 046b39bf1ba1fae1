// Runs a Worker on real workerd, with storage that outlives the process.
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { fileURLToPath } from 'node:url'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { build } from 'vite'

/** As Wrangler would: resolves with the `workerd` condition, and leaves WebAssembly to the platform. */
export async function bundleWorker(entry, alias = {}) {
  const { output } = await build({
    configFile: false,
    logLevel: 'error',
    resolve: { alias },
    ssr: { noExternal: true, target: 'webworker', resolve: { conditions: ['workerd', 'module'] } },
    build: {
      ssr: entry instanceof URL ? fileURLToPath(entry) : entry,
      write: false,
      rolldownOptions: {
        external: [/\.wasm$/, /^cloudflare:/],
        output: {
          codeSplitting: false,
          paths: (id) => (id.endsWith('.wasm') ? `./${basename(id)}` : id),
        },
      },
    },
  })
  const compiled = ['cairn.wasm', 'sandbox.wasm'].map((path) => ({
    type: 'CompiledWasm',
    path,
    contents: readFileSync(new URL(import.meta.resolve(`cairn-agent/${path}`))),
  }))
  return [{ type: 'ESModule', path: 'worker.js', contents: output[0].code }, ...compiled]
}

/** Miniflare does not say which process it started, and Node does. */
async function spawnWorkerd(options) {
  const children = []
  const note = ({ process }) => children.push(process)
  subscribe('child_process', note)
  const miniflare = new Miniflare(convertV4MiniflareOptions(options))
  try {
    const url = await miniflare.ready
    const child = children.findLast(({ spawnfile }) => basename(spawnfile) === 'workerd')
    return { miniflare, url, child }
  } catch (error) {
    await miniflare.dispose().catch(() => {})
    throw error
  } finally {
    unsubscribe('child_process', note)
  }
}

let launching = Promise.resolve()

/** One at a time, so that it is clear whose process is whose. */
function launch(options) {
  const spawn = () => spawnWorkerd(options)
  launching = launching.then(spawn, spawn)
  return launching
}

/**
 * Keeps its storage in `folder`. `objects` maps bindings to classes, and the other options are
 * Miniflare's.
 */
export async function startWorkerd(modules, { folder, objects, ...more }) {
  const logs = []
  const options = {
    name: 'worker',
    modules,
    compatibilityDate: '2026-01-01',
    durableObjects: Object.fromEntries(
      Object.entries(objects).map(([name, className]) => [name, { className, useSQLite: true }]),
    ),
    resourcePersistencePath: folder,
    handleStructuredLogs: ({ message }) => logs.push(message),
    cf: false,
    telemetry: { enabled: false },
    ...more,
  }
  let running = await launch(options)
  const { origin, port } = running.url

  return {
    url: origin,
    /** What the Worker and workerd have printed. */
    logs,
    get pid() {
      return running.child.pid
    },
    async kill() {
      const { child, miniflare } = running
      const exited = once(child, 'exit')
      child.kill('SIGKILL')
      // At once, or Miniflare would start another.
      await Promise.all([exited, miniflare.dispose()])
    },
    /** After `kill`, at the same address. */
    async start(changes) {
      running = await launch({ ...options, port: Number(port), ...changes })
    },
    /** Drops an object from memory, and keeps its sockets. Waits until nothing keeps it awake. */
    evict: (className, name) =>
      running.miniflare.unsafeEvictDurableObject('worker', className, {
        name,
        webSockets: 'hibernate',
      }),
    stop: () => running.miniflare.dispose(),
  }
}
