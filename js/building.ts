/** Tells whether a framework's build has imported us. It ends its process amid whatever a module starts. */

interface Process {
  env?: Record<string, string | undefined>
  argv?: string[]
}

/** Next.js, SvelteKit and React Router set these where they load server modules. */
const MARKS = {
  NEXT_PHASE: 'phase-production-build',
  SVELTEKIT_FORK: 'true',
  IS_RR_BUILD_REQUEST: 'yes',
}

/** These set nothing, and prerender in their own process. */
const PROGRAMS = /[\\/](astro|nuxi|nuxt|vite)(\.[cm]?js)?$/
const COMMANDS = ['build', 'generate']

export function isBuilding(): boolean {
  const { env = {}, argv = [] } = (globalThis as { process?: Process }).process ?? {}
  const [, program = '', command = ''] = argv
  if (PROGRAMS.test(program) && COMMANDS.includes(command)) return true
  return Object.entries(MARKS).some(([name, value]) => env[name] === value)
}
