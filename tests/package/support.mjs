// Projects outside the checkout that depend on the package, as a user's would.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'

const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'npm'))
const NPM = fs.realpathSync(onPath.find(fs.existsSync))

/** Runs Node on `args`, and gives what it printed. */
export async function node(cwd, args, env = process.env) {
  const running = promisify(execFile)(process.execPath, args, { cwd, env, maxBuffer: 1 << 24 })
  const { stdout } = await running.catch((error) => {
    error.message += error.stdout
    throw error
  })
  return stdout
}

export function npm(cwd, args, env) {
  const quiet = ['--no-audit', '--no-fund', '--no-update-notifier']
  return node(cwd, [NPM, ...args, ...quiet], { ...process.env, ...env })
}

/** A project with the files of `template`. `after` is the test's, or the file's. */
export function makeProject(after, template = join(import.meta.dirname, 'consumer')) {
  const project = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'cairn-consumer-')))
  after(() => fs.rmSync(project, { recursive: true, force: true }))
  fs.cpSync(template, project, { recursive: true })
  fs.writeFileSync(join(project, 'package.json'), '{"private": true, "type": "module"}')
  return project
}

/** Installs what the lockfile in one of our folders pins. It is too large or too old for the other tests. */
export function installLocked(project, folder) {
  fs.cpSync(join(import.meta.dirname, folder), project, { recursive: true })
  // Not `ci`, which refuses a lockfile that lacks the optional packages of other systems.
  return npm(project, ['install', '--prefer-offline', '--ignore-scripts'])
}

/** Packs what is built, and installs it with no network and no program on the PATH. Gives its files. */
export async function installTarball(project) {
  const pack = ['pack', '--ignore-scripts', '--json', '--pack-destination', project]
  const [{ filename, files }] = JSON.parse(await npm('.', pack))
  await npm(project, ['install', '--offline', `./${filename}`], { PATH: '' })
  return files.map(({ path }) => path)
}

/** Gives the project the versions of these packages that the tests pin. */
export function addPackages(project, names, put = fs.symlinkSync) {
  for (const name of names) {
    const target = join(project, 'node_modules', name)
    fs.mkdirSync(dirname(target), { recursive: true })
    put(fs.realpathSync(resolve('node_modules', name)), target)
  }
}

/** Runs consumer/job.mjs until it is killed in its second tool, and then again to the end. */
export async function assertMainJob(t, project) {
  const mock = scriptedModel(({ step, results }) => {
    if (step < 2) return { calls: [{ name: ['reserve', 'crash'][step] }] }
    return `The first tool said ${results[0].text}.`
  })
  const server = await serve(mock)
  t.after(server.close)

  await assert.rejects(node(project, ['job.mjs'], server.env), { signal: 'SIGKILL' })
  assert.equal(await node(project, ['job.mjs'], server.env), 'The first tool said 42.')
  assert.equal(fs.readFileSync(join(project, 'effects.txt'), 'utf8'), 'reserve\ncrash\n')
  assert.deepEqual(mock.rejections, [])
}
