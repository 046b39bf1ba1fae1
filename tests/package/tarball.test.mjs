import assert from 'node:assert/strict'
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { after, describe, test } from 'node:test'
import { addPackages, assertMainJob, installTarball, makeProject, node } from './support.mjs'

const project = makeProject(after)
const packed = await installTarball(project)

const PLANS = packed.flatMap(
  (path) =>
    path.match(/^dist(\/plans\/([\w-]+|executor\/[\w-]+|renderer\/dom-purify))\.js$/)?.[1] ?? [],
)

test('the tarball holds the build and its notices, and installs nothing else', () => {
  const loose = packed.filter(
    (path) => !/^dist\/.*\.(js|d\.ts)$/.test(path) && path !== 'README.md',
  )
  assert.deepEqual(loose.sort(), [
    'LICENSE',
    'THIRD-PARTY-NOTICES.md',
    'dist/cairn.wasm',
    'dist/sandbox.wasm',
    'package.json',
  ])
  const installed = readdirSync(join(project, 'node_modules'), { withFileTypes: true })
  const packages = installed.filter((entry) => entry.isDirectory() && !/^[@.]/.test(entry.name))
  assert.deepEqual(
    packages.map(({ name }) => name),
    ['cairn-agent'],
  )
})

test('the notices name the versions that are built in', () => {
  const notices = readFileSync('THIRD-PARTY-NOTICES.md', 'utf8')
  const pinned = readFileSync('mk/deps.mk', 'utf8')
  assert.ok(notices.includes(`yyjson ${pinned.match(/yyjson-([\d.]+)/)[1]}`))
  assert.ok(notices.includes(`QuickJS ${pinned.match(/quickjs-([\d.]+)/)[1].replaceAll('.', '-')}`))
})

test('every example installs the tarball, and none asks a registry for it', () => {
  const { name, version } = JSON.parse(readFileSync('package.json'))
  for (const example of ['browser', 'cloudflare', 'node', 'refund-desk', 'vercel']) {
    const read = (file) => readFileSync(join('examples', example, file), 'utf8')
    assert.equal(JSON.parse(read('package.json')).dependencies[name], `file:${name}-${version}.tgz`)
    assert.match(read('README.md'), /^npm pack \.\.\/\.\.\nnpm install$/m)
  }
})

test('the main job runs from the tarball', (t) => assertMainJob(t, project))

test('the command is installed, and says that Postgres needs pg', async () => {
  const command = ['node_modules/.bin/cairn-agent', 'inspect', 'postgres://127.0.0.1/unused']
  await assert.rejects(node(project, command), /cairn needs pg .*npm install pg/)
})

test('a Valibot schema without its converter says what to install', async () => {
  const script = `
    import { createAgent } from 'cairn-agent'
    const input = { '~standard': { vendor: 'valibot', validate() {} } }
    const tools = { a: { description: 'A.', input, run() {} } }
    await createAgent({ sql: { transaction() {} }, dispatch() {}, tools })`
  await assert.rejects(
    node(project, ['--input-type=module', '--eval', script]),
    /"a" has a Valibot schema: install @valibot\/to-json-schema/,
  )
})

describe('a subpath loads no code of another', { concurrency: 2 }, () => {
  const ADAPTERS = [
    'browser',
    'cloudflare',
    'http',
    'inspector',
    'node',
    'plans',
    'testing',
    'vercel',
  ]
  // For each subpath, the others that it is built on, and the packages that it imports at once.
  const NEEDS = {
    '': {},
    '/browser': {},
    '/http': {},
    '/node': {},
    '/cloudflare': { on: ['http'] },
    '/vercel': { on: ['node'] },
    ...Object.fromEntries(PLANS.map((subpath) => [subpath, {}])),
    '/plans/agent': { on: ['agent'] },
    '/plans/executor/jailjs': { packages: ['@babel/standalone', '@mariozechner/jailjs'] },
    '/plans/renderer/dom-purify': { packages: ['dompurify'] },
  }

  for (const [subpath, { on = [], packages = [] }] of Object.entries(NEEDS)) {
    test(`cairn-agent${subpath}`, async () => {
      const loaded = JSON.parse(await node(project, ['loads.mjs', `cairn-agent${subpath}`]))
      const own = subpath.split('/')[1]
      const foreign = ADAPTERS.filter((name) => name !== own && !on.includes(name))
      if (own === 'plans' && !on.includes('agent')) foreign.push('agent', 'remote', 'runtime')
      if (own === 'plans' && !subpath.endsWith('jailjs')) foreign.push('plans/jail')
      if (own === 'plans' && !subpath.includes('executor/')) foreign.push('sandbox')
      assert.deepEqual(
        loaded.files.filter((file) => foreign.some((folder) => file.startsWith(`${folder}/`))),
        [],
      )
      assert.deepEqual(loaded.packages, packages)
    })
  }
})

test('nothing outside `testing` imports it, not even lazily', () => {
  const IMPORTS_TESTING = /(from|import) ?\(?'[^']*(\btesting\b|memory-sql)/
  const importers = packed.filter(
    (path) =>
      path.endsWith('.js') &&
      IMPORTS_TESTING.test(readFileSync(join(project, 'node_modules/cairn-agent', path), 'utf8')),
  )
  assert.ok(importers.length > 0, 'the pattern finds its own imports')
  assert.deepEqual(
    importers.filter((path) => !path.startsWith('dist/testing/')),
    [],
  )
})

describe('the declarations check', () => {
  /** Checks typed.ts and every declaration that the subpaths reach. */
  async function check(t, subpaths, packages, options) {
    const typed = makeProject((cleanUp) => t.after(cleanUp))
    cpSync(join(project, 'node_modules'), join(typed, 'node_modules'), { recursive: true })
    addPackages(typed, packages)
    const imports = subpaths.map((path, index) => `export * as m${index} from 'cairn-agent${path}'`)
    writeFileSync(join(typed, 'all.ts'), imports.join('\n'))
    const strictest = { strict: true, exactOptionalPropertyTypes: true, skipLibCheck: false }
    const compilerOptions = { ...strictest, target: 'es2022', noEmit: true, ...options }
    writeFileSync(join(typed, 'tsconfig.json'), JSON.stringify({ compilerOptions }))
    assert.equal(await node(typed, [resolve('node_modules/typescript/bin/tsc')]), '')
  }

  const forNode = { module: 'nodenext', lib: ['es2022'], types: ['node'] }

  test("in a browser project, without Node's types", (t) =>
    check(t, ['/browser', '/http', '/testing', ...PLANS], ['dompurify'], {
      module: 'preserve',
      lib: ['es2022', 'dom'],
      types: [],
    }))

  test("in a Node project, without the DOM's types or any peer", (t) => {
    const plans = PLANS.filter((subpath) => !subpath.includes('renderer'))
    return check(
      t,
      ['/node', '/http', '/testing', '/testing/node', ...plans],
      ['@types/node'],
      forNode,
    )
  })

  test('in a Workers project', (t) =>
    check(t, ['/cloudflare', '/http'], ['@cloudflare/workers-types'], {
      module: 'preserve',
      lib: ['es2022'],
      types: ['@cloudflare/workers-types'],
    }))

  test('in a Vercel project', (t) =>
    check(t, ['/vercel'], ['@types/node', '@workflow/world'], forNode))
})
