// What Vercel's own program makes of examples/vercel. It needs no account for that.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { installLocked, installTarball, makeProject, node } from './support.mjs'

test('vercel build serves no source as a file, and gives the functions their module', async () => {
  const tool = makeProject(after)
  await installLocked(tool, 'vercel-cli')
  const project = makeProject(after, 'examples/vercel')
  await installTarball(project)
  mkdirSync(join(project, '.vercel'))
  const link = { projectId: 'p', orgId: 'o', settings: { framework: null, installCommand: '' } }
  writeFileSync(join(project, '.vercel/project.json'), JSON.stringify(link))

  const quiet = { VERCEL_TELEMETRY_DISABLED: '1', NO_UPDATE_NOTIFIER: '1' }
  const args = [join(tool, 'node_modules/.bin/vercel'), 'build', '--global-config', tool]
  await node(project, args, { ...process.env, ...quiet })
  const output = join(project, '.vercel/output')
  assert.deepEqual(readdirSync(join(output, 'static'), { recursive: true }), ['robots.txt'])
  for (const name of ['sessions', 'wake']) {
    const module = `functions/api/${name}.func/node_modules/cairn-agent/dist/cairn.wasm`
    assert.ok(existsSync(join(output, module)), module)
  }
})
