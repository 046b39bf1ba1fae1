// Real Chromium for tests, on pages served from loopback. CHROMIUM names another binary.
import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { delimiter, extname, join, normalize } from 'node:path'
import { chromium } from 'playwright-core'

const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
}

// Chromium's own traffic is turned off. No name resolves, not even localhost, where a real model
// server may be, and no proxy resolves one instead. So a page cannot reach a provider's default URL.
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
]

/** What `launch` and `launchPersistentContext` of Playwright's `chromium` take. */
export function launchOptions() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'))
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync)
  if (!executablePath) throw new Error('Chromium is missing. Install it, or set CHROMIUM.')
  return { executablePath, args: FLAGS }
}

/** A Playwright browser. Starting one is slow, so share it within a file and close it in `after`. */
export function launchChromium() {
  return chromium.launch(launchOptions())
}

/**
 * Serves `files` (contents by path), then the folder `root`, with `headers` on every response.
 * Resolves to `{url, close}`; `url` ends in a slash.
 */
export async function servePages({ root, files = {}, headers = {} }) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, 'http://localhost')
    const path = normalize(decodeURIComponent(pathname)).replace(/\/$/, '/index.html')
    const body = files[path] ?? (root && (await readFile(join(root, path)).catch(() => undefined)))
    if (body === undefined) return response.writeHead(path === '/favicon.ico' ? 204 : 404).end()
    const type = TYPES[extname(path)] ?? 'application/octet-stream'
    response.writeHead(200, { 'content-type': type, ...headers }).end(body)
  })
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  }
}

/**
 * Opens `url` with storage of its own, until the test `t` ends. `problems` gathers the page's
 * uncaught errors and console errors. `options` are those of Playwright's `newPage`.
 */
export async function openPage(t, browser, url, options = {}) {
  const page = await browser.newPage(options)
  t.after(() => page.close())
  const problems = []
  page.on('pageerror', (error) => problems.push(error.message))
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()))
  await page.goto(url)
  return { page, problems }
}

/** Bundles `root`/index.html with Vite, as an application would. Resolves to `files` to serve. */
export async function bundlePage(root, config = {}) {
  const { build } = await import('vite')
  const { output } = await build({
    root,
    configFile: false,
    logLevel: 'error',
    ...config,
    build: { write: false, minify: false, target: 'esnext', ...config.build },
  })
  return Object.fromEntries(output.map((file) => [`/${file.fileName}`, file.code ?? file.source]))
}
