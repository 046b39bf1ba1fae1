import {
  type CodePlanRunOptions,
  type CodePlanRunResult,
  type CodePlanSettings,
  runCodePlan,
} from './code-plan.js'
import type { CodePlanExecutor } from './executor.js'
import { createToolRegistry, type ToolRegistry } from './registry.js'
import type { Tool } from './tool.js'

export interface PlanClientOptions<Tools extends readonly Tool[] = readonly Tool[]>
  extends CodePlanSettings {
  readonly tools?: Tools
  /** Used in place of `tools`. */
  readonly registry?: ToolRegistry<Tools>
}

export type PlanClientRunOptions<Tools extends readonly Tool[] = readonly Tool[]> = Partial<
  Omit<CodePlanRunOptions<Tools>, 'code' | 'registry'>
>

export interface PlanClient<Tools extends readonly Tool[] = readonly Tool[]> {
  readonly registry: ToolRegistry<Tools>
  /** For the runs that name none. */
  readonly executor: CodePlanExecutor
  /** A run's options take the place of the client's. */
  runCodePlan(code: string, options?: PlanClientRunOptions<Tools>): Promise<CodePlanRunResult>
}

export function createPlanClient<Tools extends readonly Tool[] = readonly Tool[]>(
  client: PlanClientOptions<Tools>,
): PlanClient<Tools> {
  if (!client?.executor) throw new TypeError('A plan client needs a default executor.')
  const registry = client.registry ?? createToolRegistry(client.tools)
  return {
    registry,
    executor: client.executor,
    runCodePlan: (code, run = {}) =>
      runCodePlan({
        ...run,
        code,
        registry,
        executor: run.executor ?? client.executor,
        maxOps: run.maxOps ?? client.maxOps,
        maxToolCalls: run.maxToolCalls ?? client.maxToolCalls,
        deadlineMs: run.deadlineMs ?? client.deadlineMs,
        retry: run.retry ?? client.retry,
        console: run.console ?? client.console,
      }),
  }
}
