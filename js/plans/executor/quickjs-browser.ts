/// <reference path="../../modules/webassembly.ts" preserve="true" />
import { loadModule } from '#sandbox-module'
import type { Limits } from '../../sandbox/guest.js'
import { SandboxPool } from '../../sandbox/pool.js'
import { PlanSession } from '../../sandbox/session.js'
import { type CodePlanExecutor, executorError, planBody } from '../executor.js'
import { messageOf } from '../run/foreign.js'

export interface QuickJsBrowserCodePlanExecutorOptions {
  /** Of one plan's whole heap. From 512 KiB to 1 GiB; by default 16 MiB. */
  memoryLimitBytes?: number | undefined
  /** From 16 KiB to 1 MiB; by default 512 KiB. */
  maxStackBytes?: number | undefined
  /** Of the plan's own running time, renewed for each render and event. By default 2,000. */
  timeoutMs?: number | undefined
  /** `cairn-agent/sandbox.wasm`, compiled. By default the package finds it. */
  module?: WebAssembly.Module | undefined
}

const KIB = 1024
const MIB = 1024 * KIB

function checked(name: keyof Limits, value: number, least: number, most: number): number {
  if (typeof value === 'number' && value >= least && value <= most) return value
  throw new RangeError(`${name} must be a number from ${least} to ${most}, not ${String(value)}`)
}

function limitsOf({
  memoryLimitBytes = 16 * MIB,
  maxStackBytes = 512 * KIB,
  timeoutMs = 2000,
}: QuickJsBrowserCodePlanExecutorOptions): Limits {
  return {
    memoryLimitBytes: checked('memoryLimitBytes', memoryLimitBytes, 512 * KIB, 1024 * MIB),
    maxStackBytes: checked('maxStackBytes', maxStackBytes, 16 * KIB, MIB),
    timeoutMs: checked('timeoutMs', timeoutMs, 1, Number.POSITIVE_INFINITY),
  }
}

/** Runs each plan in a QuickJS runtime of its own, in a browser, Node or a Worker. */
export async function createQuickJsBrowserCodePlanExecutor(
  options: QuickJsBrowserCodePlanExecutorOptions = {},
): Promise<CodePlanExecutor> {
  try {
    const limits = limitsOf(options)
    const pool = SandboxPool.of(options.module ?? (await loadModule()))
    return {
      profile: { id: 'quickjs-browser', trust: 'isolated', supportsGeneratedUi: true },
      execute: (context) => new PlanSession(pool, limits, context).run(planBody(context.code)),
    }
  } catch (cause) {
    const message = `Cannot start QuickJS: ${messageOf(cause)}`
    throw executorError('executor_initialization_failed', message, { cause })
  }
}
