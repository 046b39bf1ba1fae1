// Usage: link-python.mjs DEPS PYTHON LOCK LAUNCHER
//
// Installs the packages that LOCK pins into a virtual environment in DEPS, once for each version of
// the lock and each Python. LAUNCHER runs its Python, which finds cairn_agent in the checkout.
import * as fs from 'node:fs'
import { join, resolve } from 'node:path'
import { main, provide, run, sha256, writeLauncher } from './script.mjs'

// The environment is renamed afterwards, which breaks the scripts in its bin/: use `python -m`.
function install(python, lock, into) {
  console.log(`Installing the Python packages of ${lock}`)
  run(python, ['-I', '-m', 'venv', into])
  const options = ['--quiet', '--no-deps', '--no-user', '--disable-pip-version-check']
  run(join(into, 'bin/python'), ['-I', '-m', 'pip', 'install', ...options, '--requirement', lock])
  return into
}

main(async (deps, python, lock, launcher) => {
  const identity = run(python, ['-c', 'import sys; print(sys.base_prefix, sys.version)'])
  const store = resolve(deps, 'python', sha256(identity + fs.readFileSync(lock)).slice(0, 16))
  await provide(store, (scratch) => install(python, lock, join(scratch, 'venv')))
  const env = { PYTHONPATH: [resolve('python')] }
  writeLauncher(launcher, { path: join(store, 'bin/python'), env })
})
