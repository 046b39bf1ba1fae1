// Usage: link-npm.mjs DEPS FOLDER NODE_MODULES
//
// Installs the packages that FOLDER's lockfile pins into DEPS, once for each version of the
// lockfile, and links them into NODE_MODULES. Packages that npm itself put there are left alone.
import * as fs from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { main, provide, run, sha256 } from './script.mjs'

function install(folder, into) {
  console.log(`Installing the npm packages of ${join(folder, 'package.json')}`)
  // Its `prepare` would start this build again.
  const { scripts: _, ...manifest } = JSON.parse(fs.readFileSync(join(folder, 'package.json')))
  fs.mkdirSync(into)
  fs.writeFileSync(join(into, 'package.json'), JSON.stringify(manifest))
  fs.copyFileSync(join(folder, 'package-lock.json'), join(into, 'package-lock.json'))
  // In a git install the environment has the options of the npm that started this build.
  // `npm ci` refuses a prefix that leads through a link.
  const prefix = fs.realpathSync(into)
  const own = ['--include=dev', '--global=false', '--dry-run=false', `--prefix=${prefix}`]
  run('npm', ['ci', ...own, '--no-audit', '--no-fund', '--loglevel=error'], { cwd: into })
  return into
}

/** The packages and the programs in a node_modules folder. */
function entries(folder) {
  return fs.readdirSync(folder).flatMap((name) => {
    if (!name.startsWith('@') && name !== '.bin') return name.startsWith('.') ? [] : name
    return fs.readdirSync(join(folder, name)).map((inner) => join(name, inner))
  })
}

main(async (deps, folder, links) => {
  const version = sha256(fs.readFileSync(join(folder, 'package-lock.json'))).slice(0, 16)
  const store = resolve(deps, 'npm', version)
  await provide(store, (scratch) => install(folder, join(scratch, 'project')))

  for (const name of entries(join(store, 'node_modules'))) {
    const link = join(links, name)
    const found = fs.lstatSync(link, { throwIfNoEntry: false })
    if (found && !found.isSymbolicLink()) continue
    if (found) fs.unlinkSync(link)
    fs.mkdirSync(dirname(link), { recursive: true })
    fs.symlinkSync(join(store, 'node_modules', name), link)
  }
})
