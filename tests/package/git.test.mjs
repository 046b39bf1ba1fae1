import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { assertMainJob, makeProject, npm } from './support.mjs'

const skip = !existsSync('.git') && 'this is not a git checkout'

// It installs the last commit, not the working tree.
test('an install from a git URL builds the package, and the main job runs', { skip }, async (t) => {
  const project = makeProject((cleanUp) => t.after(cleanUp))
  const url = `git+${pathToFileURL(process.cwd())}`
  const DEPS = resolve(process.env.DEPS ?? '.deps')
  await npm(project, ['install', '--prefer-offline', url], { DEPS })
  await assertMainJob(t, project)
})
