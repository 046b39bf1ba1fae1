import { runPlan } from '../portable.mjs'

globalThis.runPlan = runPlan
