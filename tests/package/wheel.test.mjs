import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { after, test } from 'node:test'
import { assertPythonJob, builtWheel, checkTypes, makePythonProject } from './python.mjs'

const project = await makePythonProject(after)
await project.install([builtWheel()])

test('the wheel runs a turn, with no extra installed', () => assertPythonJob(project))

test("its types reach a user's program", () => checkTypes(project, 'job.py'))

test('it holds the package and its notices, and nothing else', async () => {
  const list = 'import sys, zipfile; print(*zipfile.ZipFile(sys.argv[1]).namelist())'
  const files = (await project.run(['-c', list, builtWheel()])).trim().split(' ')
  const sources = fs.globSync('cairn_agent/**/*.py', { cwd: 'python' })
  assert.deepEqual(
    files.map((file) => file.replace(/^.*\.dist-info\//, '')).sort(),
    [
      ...sources,
      ...['_core.abi3.so', '_core.pyi', 'py.typed'].map((name) => `cairn_agent/${name}`),
      ...['METADATA', 'RECORD', 'WHEEL', 'licenses/LICENSE', 'licenses/THIRD-PARTY-NOTICES.md'],
    ].sort(),
  )
})
