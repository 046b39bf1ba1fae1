// The release's wheels, and pip's build of the source. `make test-release` runs this.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { machine } from 'node:os'
import { resolve } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { assertRefundAfterKill, installExample, startShop } from '../package/fastapi.mjs'
import { assertPythonJob, checkTypes, makePythonProject } from '../package/python.mjs'

const { version } = JSON.parse(fs.readFileSync('package.json'))
const newProject = (t) => makePythonProject((cleanUp) => t.after(cleanUp))

for (const cpu of ['x86_64', 'aarch64']) {
  test(`the wheel for ${cpu} needs only glibc 2.28, and exports one symbol`, async (t) => {
    const wheel = resolve(
      `build/release/cairn_agent-${version}-cp310-abi3-manylinux_2_28_${cpu}.whl`,
    )
    const project = await newProject(t)
    await project.run(['-m', 'zipfile', '--extract', wheel, 'unpacked'])
    const extension = `${project.folder}/unpacked/cairn_agent/_core.abi3.so`
    const readelf = (...args) => execFileSync('readelf', ['--wide', ...args, extension]).toString()

    assert.match(readelf('--file-header'), cpu === 'x86_64' ? /X86-64/ : /AArch64/)
    const linkage = readelf('--dynamic', '--version-info')
    const needed = [...linkage.matchAll(/Shared library: \[(.*)\]/g)].map((match) => match[1])
    assert.ok(needed.includes('libc.so.6'))
    for (const library of needed) assert.match(library, /^(lib(c|m|dl|pthread)\.so|ld-linux)/)
    assert.doesNotMatch(linkage, /GLIBC_2\.(29|[3-9]\d)|R(UN)?PATH/)
    const exported = [...readelf('--dyn-syms').matchAll(/(?:GLOBAL|WEAK) +\w+ +\d+ (\S+)/g)]
    assert.deepEqual(
      exported.map((match) => match[1]),
      ['PyInit__core'],
    )

    if (cpu !== machine()) return
    await project.install([wheel])
    await assertPythonJob(project)
  })
}

const skip = !fs.existsSync('.git') && 'this is not a git checkout'
const url = `git+${pathToFileURL(process.cwd())}`

// It installs the last commit, not the working tree.
test('pip builds the package from a git URL, and examples/fastapi runs on it', {
  skip,
}, async (t) => {
  const project = await newProject(t)
  await project.install([url], { DEPS: resolve(process.env.DEPS ?? '.deps') })
  await assertPythonJob(project)
  await checkTypes(project, 'job.py')

  await installExample(project)
  await assertRefundAfterKill(await startShop(t, project, { MODEL: 'scripted' }))
})

test('without Node, pip says that the build needs it', async (t) => {
  const project = await newProject(t)
  await assert.rejects(project.install([process.cwd()], { PATH: '' }), /needs Node 18\.17 or later/)
})
