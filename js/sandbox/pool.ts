import { SandboxInstance } from './instance.js'

/** Browsers allow a page only about a hundred WebAssembly memories. */
const MAX_LEASED = 16
const MAX_IDLE_BYTES = 24 * 1024 * 1024

/** One plan's state, which is in an instance, or saved, or not yet begun. */
export interface Lease {
  readonly stackBytes: number
  instance?: SandboxInstance | undefined
  saved?: Uint8Array | undefined
}

/**
 * Runs any number of plans on a few instances. A plan starts from a copy of the state in which
 * QuickJS had just been set up. When instances run out, the oldest lease is saved to make room,
 * after which only its owner refers to it.
 */
export class SandboxPool {
  static readonly #pools = new WeakMap<WebAssembly.Module, SandboxPool>()

  readonly #module: WebAssembly.Module
  readonly #fresh: Uint8Array
  /** Each holds the fresh state. */
  readonly #idle: SandboxInstance[]
  readonly #leases = new Set<Lease>()
  /** The last saved state to be restored. Plans that take turns would spend most on new buffers. */
  #room: ArrayBufferLike | undefined

  static of(module: WebAssembly.Module): SandboxPool {
    const pool = SandboxPool.#pools.get(module) ?? new SandboxPool(module)
    SandboxPool.#pools.set(module, pool)
    return pool
  }

  private constructor(module: WebAssembly.Module) {
    if (!WebAssembly.Module.exports(module).some(({ name }) => name === 'plan_prepare')) {
      throw new TypeError("the module is not cairn's sandbox.wasm")
    }
    const instance = new SandboxInstance(module)
    if (!instance.exports.plan_prepare()) throw new Error('QuickJS could not be set up')
    this.#module = module
    this.#fresh = instance.save()
    this.#idle = [instance]
  }

  /** An instance with the lease's state in it, until the pool is next used. */
  enter(lease: Lease): SandboxInstance {
    if (lease.instance) return lease.instance
    const state = lease.saved ?? this.#fresh
    let instance = this.#idle.pop()
    if (instance) {
      if (lease.saved) instance.restore(state, 0)
    } else if (this.#leases.size < MAX_LEASED) {
      instance = new SandboxInstance(this.#module)
      instance.restore(state, 0)
    } else {
      instance = this.#takeOldest(state)
    }
    this.#room = lease.saved?.buffer
    lease.instance = instance
    lease.saved = undefined
    this.#leases.add(lease)
    return instance
  }

  /** Erases the lease's state. */
  release(lease: Lease): void {
    const instance = lease.instance
    this.discard(lease)
    this.#room = undefined
    if (!instance) return
    let idleBytes = instance.bytes.length
    for (const idle of this.#idle) idleBytes += idle.bytes.length
    if (idleBytes > MAX_IDLE_BYTES) return
    instance.restore(this.#fresh, lease.stackBytes)
    this.#idle.push(instance)
  }

  /** Gives up the instance too, which a trap has left in the middle of a call. */
  discard(lease: Lease): void {
    this.#leases.delete(lease)
    lease.instance = undefined
    lease.saved = undefined
  }

  #takeOldest(state: Uint8Array): SandboxInstance {
    const oldest = this.#leases.values().next().value as Lease
    const instance = oldest.instance as SandboxInstance
    const saved = instance.save(this.#room)
    this.discard(oldest)
    oldest.saved = saved
    instance.restore(state, oldest.stackBytes)
    return instance
  }
}
