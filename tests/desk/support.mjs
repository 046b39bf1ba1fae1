// Builds examples/refund-desk on the packed tarball, and runs it beside its payment provider.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdirSync } from 'node:fs'
import { createServer } from 'node:http'
import { basename, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { gate } from 'cairn-agent/testing'
import { until } from '../http/client.mjs'
import { installLocked, installTarball, makeProject } from '../package/support.mjs'

export const EXAMPLE = 'examples/refund-desk'
export const NEXT = 'node_modules/next/dist/bin/next'

/** What following the README leaves in the example's folder. */
const LEFTOVERS = /^(node_modules|\.next|\.env\.local|desk\.db.*|package-lock\.json|.*\.tgz)$/

export async function installExample(after) {
  const project = makeProject(after, join(import.meta.dirname, 'packages'))
  cpSync(EXAMPLE, project, { recursive: true, filter: (path) => !LEFTOVERS.test(basename(path)) })
  await installLocked(project, '../desk/packages')
  await installTarball(project)
  return project
}

/** Resolves once the program has printed `ready`. `output()` is all that it has printed. */
export async function startProgram(cwd, args, env, ready) {
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] })
  const exited = once(child, 'exit')
  let output = ''
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk
    })
  }
  await until(() => {
    if (child.exitCode !== null) throw new Error(output)
    return output.includes(ready)
  })
  const kill = () => {
    child.kill('SIGKILL')
    return exited
  }
  return { output: () => output, kill }
}

/**
 * Passes signed posts on to `target`, and keeps them in `posts`. `hold('request')` or
 * `hold('response')` gives a gate at which the next one waits.
 */
export async function relay(target) {
  const posts = []
  const gates = {}
  const pass = (point) => {
    const held = gates[point]
    gates[point] = undefined
    held?.arrive()
    return held?.released
  }
  const server = createServer(async (request, response) => {
    const post = { body: await text(request), headers: { signature: request.headers.signature } }
    posts.push(post)
    await pass('request')
    const answer = await fetch(target, { method: 'POST', ...post }).catch(() => undefined)
    await pass('response')
    response.writeHead(answer?.status ?? 502).end(await answer?.text())
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    posts,
    hold(point) {
      gates[point] = gate()
      return gates[point]
    },
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  }
}

const SCREENS = { wide: { width: 1100, height: 760 }, narrow: { width: 375, height: 740 } }

/** With SCREENSHOTS set to a folder, saves the page there: wide and narrow, light and dark. */
export async function photograph(page, name, folder = process.env.SCREENSHOTS) {
  if (!folder) return
  mkdirSync(folder, { recursive: true })
  for (const [screen, size] of Object.entries(SCREENS)) {
    await page.setViewportSize(size)
    for (const colorScheme of ['dark', 'light']) {
      await page.emulateMedia({ colorScheme })
      const path = join(folder, `${name}-${screen}-${colorScheme}.png`)
      await page.screenshot({ path, fullPage: true, caret: 'initial' })
    }
  }
}
