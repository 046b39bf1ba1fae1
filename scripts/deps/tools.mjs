// Usage: tools.mjs DEPS SET BIN
//
// Puts a launcher for each program of a set in tool-sets.mjs into BIN. It runs the system's program,
// or else one that is fetched into DEPS: from apt's mirror, from conda-forge, or by Playwright.
import * as fs from 'node:fs'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { hasApt, openApt, searchPaths } from './apt.mjs'
import { installFromConda } from './conda.mjs'
import { findOnPath, main, Problem, pass, provide, run, sha256, writeLauncher } from './script.mjs'
import { TOOL_SETS } from './tool-sets.mjs'

const packagesOf = (tools, kind) => [...new Set(tools.flatMap((tool) => tool[kind] ?? []))]
const folderFor = (deps, kind, packages) =>
  resolve(deps, `${kind}-${sha256(packages.join()).slice(0, 12)}`)

// Each supplier gets the tools that are still missing, and sets the `path` of those that it has.
// A tool's `env` has folders to put in front, by variable, and `flags` go before its arguments.

function fromSystem(tools) {
  const find = (name) => (isAbsolute(name) ? [name].find(fs.existsSync) : findOnPath(name))
  for (const tool of tools) {
    tool.path = tool.system.map(find).find((path) => path && (tool.suits?.(path) ?? true))
  }
}

async function fromApt(missing, deps) {
  const tools = missing.filter(({ debian }) => debian)
  if (tools.length === 0 || !hasApt()) return
  const root = folderFor(deps, 'apt', packagesOf(tools, 'debian'))
  await provide(root, (scratch) => {
    const apt = openApt(join(scratch, 'apt'))
    const offered = tools.filter((tool) => apt.has(tool.debian))
    // The mirror may only be down, so the next build asks again.
    if (offered.length === 0) return undefined
    const packages = packagesOf(offered, 'debian')
    console.log(`Unpacking ${packages.join(', ')} from apt's mirror`)
    apt.unpack(packages, join(scratch, 'root'))
    return join(scratch, 'root')
  })
  for (const tool of tools) {
    const folders = ['', 'usr/bin', 'usr/sbin', 'bin'].map((folder) => join(root, folder))
    tool.path = folders.map((folder) => join(folder, tool.system[0])).find(fs.existsSync)
    tool.env = searchPaths(root)
  }
}

/** conda's clang has a C library of its own, too old for what the system has compiled. */
function systemFlags() {
  if (process.platform === 'darwin') return ['-isysroot', run('xcrun', ['--show-sdk-path']).trim()]
  if (fs.existsSync('/usr/include/stdlib.h')) return ['--sysroot=/']
  const linking = '-Wl,--allow-shlib-undefined'
  return ['--start-no-unused-arguments', linking, '--end-no-unused-arguments']
}

const isOpenToAll = (folder) =>
  fs.statSync(folder).mode & 1 && (folder === '/' || isOpenToAll(dirname(folder)))

/** Other users cannot enter /root, say. Then `prefix` is only a link to a folder that they can. */
function withinAnyonesReach(prefix) {
  if (fs.existsSync(prefix)) return fs.realpathSync(prefix)
  fs.mkdirSync(dirname(prefix), { recursive: true })
  if (process.getuid() !== 0 || isOpenToAll(fs.realpathSync(dirname(prefix)))) return prefix
  const outside = fs.mkdtempSync('/var/tmp/cairn-tools-')
  fs.chmodSync(outside, 0o755)
  if (fs.lstatSync(prefix, { throwIfNoEntry: false })) fs.unlinkSync(prefix)
  fs.symlinkSync(join(outside, 'conda'), prefix)
  return join(outside, 'conda')
}

function fromConda(tools, deps) {
  const packages = packagesOf(tools, 'conda')
  if (packages.length === 0) return
  const folder = folderFor(deps, 'conda', packages)
  const prefix = tools.some(({ nobody }) => nobody) ? withinAnyonesReach(folder) : folder
  installFromConda(deps, prefix, packages)
  for (const tool of tools.filter(({ conda }) => conda)) {
    tool.path = join(prefix, 'bin', tool.inConda ?? tool.name)
    tool.env = { PATH: [join(prefix, 'bin')] }
    if (tool.inConda === 'clang') tool.flags = systemFlags()
  }
}

function fromPlaywright(tools, deps) {
  const tool = tools.find(({ name }) => name === 'chromium')
  if (!tool) return
  const env = { ...process.env, PLAYWRIGHT_BROWSERS_PATH: resolve(deps, 'playwright') }
  const node = (...args) => ['node_modules/node/bin/node', args]
  pass(...node('node_modules/playwright-core/cli.js', 'install', '--no-shell', 'chromium'), env)
  const where = 'require("playwright-core").chromium.executablePath()'
  tool.path = run(...node('--print', where), { env }).trim()
  tool.env = {}
}

main(async (deps, set, bin) => {
  const tools = Object.entries(TOOL_SETS[set])
    .map(([name, tool]) => ({ name, system: [name], ...tool }))
    .filter((tool) => !tool.linux || process.platform === 'linux')
  const missing = () => tools.filter((tool) => !tool.path)
  for (const supply of [fromSystem, fromApt, fromConda, fromPlaywright]) {
    if (missing().length > 0) await supply(missing(), deps)
  }
  if (missing().length > 0) {
    throw new Problem(`Install ${missing().map(({ name }) => name)}, which cannot be fetched here.`)
  }
  for (const tool of tools) writeLauncher(join(bin, tool.name), tool)
})
