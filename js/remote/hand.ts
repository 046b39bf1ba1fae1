/** The far end of the frames in JavaScript: runs cells, and any tools it is given, over any channel. */

import type { MessageSocket, ToolDefinition, ToolHost } from '../runtime/contracts.js'
import { describeError, HostFailure, refuseUnknown } from '../runtime/failure.js'
import { strictJson } from '../runtime/json.js'
import { toolJson, toolValue } from '../runtime/tool-value.js'
import { CELL_FRAME_PREFIX, HandInstance, type HandMessage } from './instance.js'
import { closeSocket, frameFault } from './socket.js'
import { cellThreads, sliceMs } from './threads.js'
import { answerLost, type CellWorkers } from './workers.js'

/** A hand is told nothing of the turn, and its calls cannot suspend. */
export interface HandTools extends Omit<ToolHost, 'call'> {
  definitions: readonly ToolDefinition[]
  call(name: string, input: unknown, signal: AbortSignal, context: { call_id: string }): unknown
}

export interface HandOptions {
  /** What a turn calls this hand. An executor needs none. */
  name?: string | undefined
  /** Tools that run here and not on the runtime's host. */
  tools?: HandTools | undefined
  max_frame_bytes?: number | undefined
}

/** The way back to one runtime. */
export interface HandChannel {
  send(frame: string): void
  /** The runtime broke the protocol. */
  reject(reason: string): void
  /** Follows frames that were sent later than within `receive`. */
  flush?(): void
}

export interface HandLink {
  receive(frame: string): void
  close(): void
}

export const DEFAULT_FRAME_BYTES = 64 * 1024 * 1024
const SLOW_FRAME_PREFIX = `${CELL_FRAME_PREFIX}slow"`
const START_FRAME_PREFIX = `${CELL_FRAME_PREFIX}start"`

function resultJson(value: unknown): string {
  try {
    return toolJson(value)
  } catch (cause) {
    throw new Error(`the tool ran, but its value is not JSON: ${describeError(cause)}`)
  }
}

export class Hand {
  readonly #module: WebAssembly.Module
  readonly #tools: HandOptions['tools']
  readonly #frameLimit: number
  readonly #catalog: string
  readonly #channels = new Map<number, HandChannel>()
  readonly #running = new Map<number, AbortController>()
  /** Keeps the calls, out of any cell's reach. */
  #guarded: HandInstance | undefined
  /** Borrowed while a cell is open. */
  #cells: HandInstance | undefined
  /** Made for the first cell that is too slow for this thread. */
  #threads: CellWorkers | undefined
  #lastLink = 0

  constructor(sandboxModule: WebAssembly.Module, options: HandOptions = {}) {
    refuseUnknown('Hand', options, ['name', 'tools', 'max_frame_bytes'])
    const checked = options.tools?.definitions.find((tool) => tool.check || tool.check_early)
    if (checked) {
      const problem = `the tool "${checked.name}" has \`check\`, which only \`cairn hand\` answers`
      throw new HostFailure(problem, 'configuration')
    }
    this.#module = sandboxModule
    this.#tools = options.tools
    this.#frameLimit = options.max_frame_bytes ?? DEFAULT_FRAME_BYTES
    this.#catalog = strictJson(
      {
        name: options.name,
        runtime_id: crypto.getRandomValues(new Uint32Array(4)).join('-'),
        max_frame_bytes: this.#frameLimit,
        tools: options.tools?.definitions ?? [],
      },
      'configuration',
    )
  }

  /** Serves a runtime over `channel`, and sends the catalog at once. Calls outlive their link. */
  link(channel: HandChannel): HandLink {
    const link = ++this.#lastLink
    this.#channels.set(link, channel)
    const greeter = HandInstance.borrow(this.#module)
    greeter.write(this.#catalog).hand_greet(link)
    const greeting = greeter.read()
    greeter.giveBack()
    for (const { text } of greeting) channel.send(text)
    return {
      receive: (frame) => {
        if (frame.startsWith(CELL_FRAME_PREFIX)) return this.#stepCell(frame, channel)
        this.#calls.write(frame).hand_receive(link, performance.now())
        this.#carryOut()
      },
      close: () => {
        this.#channels.delete(link)
        if (this.#channels.size > 0) return
        this.#dropCells()
        this.#threads?.release()
      },
    }
  }

  /** As `link`, over an open socket. */
  serve(socket: MessageSocket): void {
    const reject = (reason: string) => closeSocket(socket, 1002, reason)
    const send = (frame: string) => {
      try {
        socket.send(frame)
      } catch {
        // The runtime asks again on its next link.
        closeSocket(socket, 1011, 'a remote frame could not be sent')
      }
    }
    const link = this.link({ send, reject })
    socket.addEventListener('message', ({ data }) => {
      const fault = frameFault(data, this.#frameLimit)
      if (fault) closeSocket(socket, ...fault)
      else link.receive(data as string)
    })
    socket.addEventListener('close', link.close)
    socket.addEventListener('error', link.close)
  }

  get #calls(): HandInstance {
    this.#guarded ??= new HandInstance(this.#module)
    return this.#guarded
  }

  #dropCells(): void {
    this.#cells?.giveBack()
    this.#cells = undefined
  }

  #stepCell(frame: string, channel: HandChannel): void {
    const slice = sliceMs()
    if (Number.isFinite(slice) && this.#threads?.receive(frame, channel, false)) return
    this.#cells ??= HandInstance.borrow(this.#module)
    const cells = this.#cells
    const exports = cells.write(frame)
    exports.cells_set_slice(slice)
    try {
      exports.cells_receive()
    } catch (trap) {
      this.#cells = undefined
      if (cells.recover(trap)) this.#cells = cells
    }
    const messages = cells.read()
    if (exports.cells_idle()) this.#dropCells()
    const last = messages.at(-1)?.text
    if (last?.startsWith(SLOW_FRAME_PREFIX)) {
      this.#moveCell(JSON.parse(last), frame, channel)
      return
    }
    for (const { kind, text } of messages) {
      if (kind === 'reject') channel.reject(text)
      else if (text.startsWith(CELL_FRAME_PREFIX)) channel.send(text)
    }
  }

  /** A cell is a function of its frames, so it moves to a thread by being run again there. */
  #moveCell({ cell, run }: { cell: string; run: number }, frame: string, channel: HandChannel) {
    this.#threads ??= cellThreads(this.#module)
    this.#threads.expect(cell)
    if (frame.startsWith(START_FRAME_PREFIX)) this.#threads.receive(frame, channel, false)
    else answerLost(channel, run)
  }

  #carryOut(): void {
    for (const message of this.#calls.read()) {
      const { kind, target, text } = message
      if (kind === 'run') void this.#run(message)
      else if (kind === 'stop') this.#running.get(target)?.abort()
      else if (kind) this.#channels.get(target)?.[kind](text)
    }
  }

  async #run({ target: ticket, text }: HandMessage): Promise<void> {
    const controller = new AbortController()
    this.#running.set(ticket, controller)
    let json: string
    let failed = 0
    try {
      const { tool, input, call_id } = JSON.parse(text)
      if (!this.#tools?.definitions.some(({ name }) => name === tool))
        throw new Error('this hand offers no such tool')
      const { signal } = controller
      json = resultJson(await toolValue(this.#tools.call(tool, input, signal, { call_id }), signal))
    } catch (error) {
      json = JSON.stringify(describeError(error))
      failed = 1
    }
    this.#running.delete(ticket)
    this.#calls.write(json).hand_finish(ticket, failed)
    this.#carryOut()
  }
}
