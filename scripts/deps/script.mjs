// What the scripts in this folder share. They run on Node 18, which some distributions still ship.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'

/** An error that the user can act on, and is shown without a stack. */
export class Problem extends Error {}

export async function main(body) {
  // An ordinary exit removes the scratch folders.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
  try {
    await body(...process.argv.slice(2))
  } catch (error) {
    console.error(error instanceof Problem ? error.message : error)
    process.exit(1)
  }
}

/** Only some shells expand the ~ in NAME=~/folder. */
export const expandHome = (path) => path.replace(/^~(?=\/|$)/, homedir())

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex')

/** Gives what the command printed. If it fails, the error has the end of that. */
export function run(command, args, options) {
  const result = spawnSync(command, args, { encoding: 'utf8', maxBuffer: 1 << 28, ...options })
  if (result.status === 0) return result.stdout
  if (result.error?.code === 'ENOENT') throw new Problem(`${command} is not installed`)
  const output = result.error?.message ?? (result.stderr || result.stdout)
  throw new Problem(`${command} failed: ${output.trim().split('\n').slice(-8).join('\n')}`)
}

/** Runs a command that speaks for itself, and ends as it does if it fails. */
export function pass(command, args, env) {
  const { status } = spawnSync(command, args, { stdio: 'inherit', env })
  if (status !== 0) process.exit(status ?? 1)
}

/** Gives the folder of a download in pins.mjs. The fetcher's own packages must be installed. */
export function fetchPinned(deps, name) {
  pass(process.execPath, ['scripts/deps/fetch.mjs', deps, name])
  return resolve(deps, name)
}

export const succeeds = (command, args, options) =>
  spawnSync(command, args, { stdio: ['pipe', 'ignore', 'ignore'], ...options }).status === 0

export const findOnPath = (name) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(fs.existsSync)

/** Gives `use` an empty folder beside `neighbour`, and removes it afterwards. */
export async function withScratch(neighbour, use) {
  fs.mkdirSync(dirname(neighbour), { recursive: true })
  const scratch = fs.mkdtempSync(`${neighbour}.part-`)
  const remove = () => fs.rmSync(scratch, { recursive: true, force: true })
  process.on('exit', remove)
  try {
    return await use(scratch)
  } finally {
    process.off('exit', remove)
    remove()
  }
}

/**
 * Makes the folder `target`, unless it is there. `make` gets a scratch folder, and gives the folder
 * in it that becomes `target`, if any. That is one rename, so builds that share DEPS need no lock,
 * and one that is interrupted leaves nothing that looks finished.
 */
export async function provide(target, make) {
  const isReady = () => fs.existsSync(join(target, '.ready'))
  if (isReady()) return
  await withScratch(target, async (scratch) => {
    const made = await make(scratch)
    if (!made) return
    fs.writeFileSync(join(made, '.ready'), '')
    if (fs.existsSync(target) && !isReady()) fs.rmSync(target, { recursive: true })
    try {
      fs.renameSync(made, target)
    } catch (error) {
      if (!isReady()) throw error
    }
  })
}

/** Makes `file` run `path`. `env` has folders to put in front, by variable. */
export function writeLauncher(file, { path, env = {}, flags = [] }) {
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`
  const exports = Object.entries(env)
    .filter(([, folders]) => folders.length > 0)
    .map(([name, folders]) => `export ${name}=${quote(folders.join(':'))}"\${${name}:+:$${name}}"`)
  fs.mkdirSync(dirname(file), { recursive: true })
  fs.rmSync(file, { force: true })
  if (exports.length === 0) return fs.symlinkSync(path, file)
  const lines = ['#!/bin/sh', ...exports, `exec ${[path, ...flags].map(quote).join(' ')} "$@"`, '']
  fs.writeFileSync(file, lines.join('\n'), { mode: 0o755 })
}
