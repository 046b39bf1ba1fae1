import type { UiCallable } from './executor.js'
import { callablesIn, compile, type UiFrame } from './markup/compile.js'
import { MarkupError, type UiError } from './markup/policy.js'
import { UiTemplate } from './markup/template.js'
import { Err, Ok, type Result } from './result.js'
import { messageOf } from './run/foreign.js'
import { isUiCallable, uiSessions } from './run/ui-session.js'

export type { UiError as GeneratedUiError, UiFrame as GeneratedUiFrame, UiTemplate }

export interface GeneratedUi {
  /** Runs the render closure. If that succeeds, its handlers replace those of the last frame. */
  render(): Result<UiFrame, UiError>
  /** Returns what the handler does, which is a promise if it is async. */
  runHandler(id: string, ...args: unknown[]): unknown
  /** Frees the plan's state in its executor and cancels its tool calls. */
  destroy(): void
}

export function createHtmlTag(): (strings: readonly string[], ...values: unknown[]) => UiTemplate {
  return (strings, ...values) => new UiTemplate(strings, values)
}

function attempt(render: () => UiFrame): Result<UiFrame, UiError> {
  try {
    return new Ok(render())
  } catch (error) {
    const code = error instanceof MarkupError ? error.code : 'invalid_render'
    return new Err({ code, message: messageOf(error) })
  }
}

export function compileHtmlTemplate(template: unknown): Result<UiFrame, UiError> {
  return attempt(() => compile(template))
}

function hold(root: UiTemplate | UiCallable): GeneratedUi {
  const session = uiSessions.get(root)
  let handlers: UiFrame['handlers'] = {}
  let borrowed: UiCallable[] = []
  let isDestroyed = false

  function enter(): void {
    if (isDestroyed) throw new Error('The UI session was destroyed.')
    session?.enter()
  }

  function nextFrame(): UiFrame {
    if (UiTemplate.is(root)) return compile(root)
    const template = root.call(undefined)
    if (template instanceof Promise) template.catch(() => {})
    const fresh = callablesIn(template)
    const held = new Set([...borrowed, ...fresh])
    try {
      const frame = compile(template)
      borrowed = fresh
      return frame
    } finally {
      for (const callable of borrowed) held.delete(callable)
      for (const callable of held) callable.release?.()
    }
  }

  return {
    render() {
      enter()
      return attempt(nextFrame).tap((frame) => {
        handlers = frame.handlers
      })
    },
    runHandler(id, ...args) {
      enter()
      if (!Object.hasOwn(handlers, id)) throw new Error(`Unknown UI handler "${id}".`)
      return handlers[id]?.call(undefined, ...args)
    },
    destroy() {
      if (isDestroyed) return
      isDestroyed = true
      handlers = {}
      borrowed = []
      session?.close()
      if (!UiTemplate.is(root)) root.destroy?.()
    },
  }
}

/** Takes the `result` of a plan that ran in UI mode. */
export function createGeneratedUi(result: unknown): Result<GeneratedUi, UiError> {
  if (UiTemplate.is(result) || isUiCallable(result)) return new Ok(hold(result))
  const message = 'The plan must return an html template, or a function that returns one.'
  return new Err({ code: 'invalid_component', message })
}
