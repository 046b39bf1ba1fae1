// Imports one subpath, and prints what that loaded. Other packages are noted, and stood in for.
import { registerHooks } from 'node:module'

const STAND_IN = 'data:text/javascript,export default {}; export class Interpreter {}'
const files = new Set()
const packages = new Set()

registerHooks({
  resolve(specifier, context, next) {
    if (!/^(\.|#|node:|cairn-agent)/.test(specifier)) {
      packages.add(specifier)
      return { url: STAND_IN, shortCircuit: true }
    }
    const resolved = next(specifier, context)
    if (!specifier.startsWith('node:')) files.add(resolved.url.split('/cairn-agent/dist/')[1])
    return resolved
  },
})

await import(process.argv[2])
console.log(JSON.stringify({ files: [...files], packages: [...packages].sort() }))
