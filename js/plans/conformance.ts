import { ISOLATION_CHECKS, LIMIT_CHECKS } from './conformance/limits.js'
import { PLAN_CHECKS } from './conformance/plans.js'
import { Rig } from './conformance/rig.js'
import { UI_CHECKS } from './conformance/ui.js'
import type { CodePlanExecutor } from './executor.js'

export interface ConformanceCase {
  readonly name: string
  /** Rejects, saying what was expected, if the executor does not conform. */
  run(): Promise<void>
}

/**
 * What every executor must do, and what its profile promises besides, for any test runner. Several
 * cases run until the executor's own limit stops them, so give it a short one.
 */
export function executorConformanceCases(executor: CodePlanExecutor): ConformanceCase[] {
  const { supportsGeneratedUi, trust } = executor.profile
  const checks = {
    ...PLAN_CHECKS,
    ...LIMIT_CHECKS,
    ...(supportsGeneratedUi && UI_CHECKS),
    ...(trust === 'isolated' && ISOLATION_CHECKS),
  }
  return Object.entries(checks).map(([name, check]) => ({
    name,
    async run() {
      await check(new Rig(executor))
      await new Rig(executor).gives('return "still working"', 'still working')
    },
  }))
}
