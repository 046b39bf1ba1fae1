/** ui.ts in the terms of components, for code that drives a UI without a renderer. */
import type { Result } from './result.js'
import { createGeneratedUi, type GeneratedUi, type GeneratedUiError } from './ui.js'

export {
  compileHtmlTemplate as compileUiTemplate,
  createHtmlTag as createUiTemplateTag,
  type UiTemplate,
} from './ui.js'

export interface UiComponent extends Omit<GeneratedUi, 'runHandler'> {
  dispatch: GeneratedUi['runHandler']
}

export function createUiComponent(result: unknown): Result<UiComponent, GeneratedUiError> {
  return createGeneratedUi(result).map(({ runHandler, ...ui }) => ({ ...ui, dispatch: runHandler }))
}
