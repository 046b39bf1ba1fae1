import * as Babel from '@babel/standalone'
import { checkPeer } from '../../peers.js'
import type { CodePlanExecutor } from '../executor.js'
import { JailPlan } from '../jail/plan.js'

export interface JailJsCodePlanExecutorOptions {
  /** For the plan's body, and anew for each render or event. A run or a client may override it. */
  readonly maxOps?: number
}

/** Runs plans that the application controls or has reviewed, in the host's own realm and heap. */
export function createJailJsCodePlanExecutor(
  options: JailJsCodePlanExecutorOptions = {},
): CodePlanExecutor {
  checkPeer('@babel/standalone', Babel.version)
  return {
    profile: { id: 'jailjs', trust: 'controlled', supportsGeneratedUi: true },
    maxOps: options.maxOps,
    execute: (context) => new JailPlan(context).run(),
  }
}
