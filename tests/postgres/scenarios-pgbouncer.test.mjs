import { runScenariosOn } from './scenarios.mjs'

await runScenariosOn('pgbouncer')
