import type { CodePlanExecutor } from 'cairn-agent/plans/executor'

export interface ExecutorChoice {
  name: string
  note: string
  /** Downloads the executor. Nothing of it is in the page until then. */
  load(): Promise<CodePlanExecutor>
  loaded?: CodePlanExecutor
}

/** A browser may remember that a module failed for as long as the page lasts. */
function askToReload(cause: unknown): never {
  throw new Error('The executor could not be downloaded. Reload the page to try again.', { cause })
}

export const EXECUTORS: Record<string, ExecutorChoice> = {
  quickjs: {
    name: 'QuickJS',
    note: 'QuickJS is isolated: a plan gets its own realm and heap in WebAssembly, so any plan may run.',
    async load() {
      const quickjs = await import('cairn-agent/plans/executor/quickjs-browser').catch(askToReload)
      return quickjs.createQuickJsBrowserCodePlanExecutor({ timeoutMs: 1000 })
    },
  },
  jailjs: {
    name: 'JailJS',
    note: "JailJS shares this page's realm and heap. Use it only for plans that you have read.",
    async load() {
      const jailjs = await import('cairn-agent/plans/executor/jailjs').catch(askToReload)
      return jailjs.createJailJsCodePlanExecutor()
    },
  },
}
