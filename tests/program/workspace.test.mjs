import { PLACES } from './places.mjs'
import { testWorkspace } from './workspace.mjs'

for (const [where, setUp] of Object.entries(PLACES)) testWorkspace(where, setUp)
