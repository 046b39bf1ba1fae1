// Virtual environments outside the checkout that have the Python package, as a user's would.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'

const DEVELOPMENT_PYTHON = resolve('build/python/dev')
const { version } = JSON.parse(fs.readFileSync('package.json'))
const { PYTHONPATH: _, ...ENV } = process.env

/** Gives what the program printed. */
async function run(cwd, program, args, env) {
  const options = { cwd, env: { ...ENV, ...env }, maxBuffer: 1 << 24 }
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    error.message += error.stdout
    throw error
  })
  return stdout
}

/** The wheel that `make python` built. */
export const builtWheel = () => resolve('build/wheels', fs.readdirSync('build/wheels')[0])

/** A folder with the files of `template`, and an empty environment. `after` is the test's, or the file's. */
export async function makePythonProject(after, template = 'tests/package/python-consumer') {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'cairn-python-')))
  after(() => fs.rmSync(folder, { recursive: true, force: true }))
  fs.cpSync(template, folder, { recursive: true })
  await run(folder, DEVELOPMENT_PYTHON, ['-I', '-m', 'venv', '--without-pip', '.venv'])
  const python = join(folder, '.venv/bin/python')
  // With a hash among its constraints, pip would ask for one of the package too.
  const lock = fs.readFileSync('python/requirements.txt', 'utf8')
  fs.writeFileSync(join(folder, 'pins.txt'), lock.replace(/ \\\n +--hash=\S+/g, ''))

  return {
    folder,
    python,
    /** Runs the environment's Python in the folder. */
    run: (args, env) => run(folder, python, args, env),
    /** Has pip install these and what they need, in the versions that the tests pin. */
    install(requirements, env) {
      const pip = ['-I', '-m', 'pip', '--python', python, '--disable-pip-version-check']
      const install = ['install', '--no-compile', '--constraint', 'pins.txt', ...requirements]
      return run(folder, DEVELOPMENT_PYTHON, [...pip, ...install], env)
    },
  }
}

/** The project has this version of the package, and python-consumer/job.py runs. */
export async function assertPythonJob(project) {
  const ask = `import cairn_agent, importlib.metadata as metadata
print(cairn_agent.__file__, cairn_agent.__version__, metadata.version("cairn-agent"), sep="\\n")`
  const [file, ...versions] = (await project.run(['-c', ask])).trimEnd().split('\n')
  assert.ok(file.startsWith(project.folder), file)
  assert.deepEqual(versions, [version, version])
  assert.equal(await project.run(['-W', 'error', 'job.py']), '42\n')
}

/** Strict mypy accepts a file of the project, with only the project's packages in sight. */
export function checkTypes({ folder, python }, file) {
  const mypy = ['-I', '-m', 'mypy', '--strict', '--python-executable', python, file]
  return run(folder, DEVELOPMENT_PYTHON, mypy)
}
