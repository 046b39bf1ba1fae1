import type { UiEventName } from './markup/policy.js'
import type { GeneratedUi, GeneratedUiFrame } from './ui.js'

/** What a plan's handler receives. */
export interface GeneratedUiEvent {
  readonly type: string
  readonly target?: { readonly name?: string; readonly value?: string; readonly checked?: boolean }
  /** On submit, the form's values by name. Those of a repeated name form an array. */
  readonly fields?: Readonly<Record<string, string | string[]>>
  preventDefault(): void
}

export interface GeneratedUiAction {
  readonly handlerId: string
  readonly eventName: UiEventName | undefined
}

export type GeneratedUiActionEnd = GeneratedUiAction &
  ({ readonly status: 'done' } | { readonly status: 'error'; readonly error: unknown })

export interface GeneratedUiRenderOptions {
  /** Without it, errors go to the console. */
  onError?(error: unknown): void
  onRender?(frame: GeneratedUiFrame): void
  onActionStart?(action: GeneratedUiAction): void
  onActionEnd?(action: GeneratedUiActionEnd): void
}

export interface GeneratedUiRenderSession {
  readonly rendererId: string
  render(): void
  /** Runs a handler and renders again. Its failure goes to `onError`. */
  runHandler(id: string, event?: Event, eventName?: UiEventName): Promise<void>
  /** Destroys the UI on show, and shows `next`. */
  update(next: GeneratedUi): void
  /** Destroys the UI and empties the target. */
  destroy(): void
}

export interface GeneratedUiRenderer<Target = Element> {
  readonly id: string
  mount(
    target: Target,
    ui: GeneratedUi,
    options?: GeneratedUiRenderOptions,
  ): GeneratedUiRenderSession
}
