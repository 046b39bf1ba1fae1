// The settings file of a world of support.mjs.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

export const settingsPath = ({ home }, name = 'config.json') => join(home, '.config/cairn', name)

/** `content` is text, bytes, or an object to write as JSON. Gives the path. */
export function writeSettings(world, content, name) {
  const path = settingsPath(world, name)
  const isRaw = typeof content === 'string' || Buffer.isBuffer(content)
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, isRaw ? content : JSON.stringify(content, null, 2))
  return path
}
