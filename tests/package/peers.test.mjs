// A project that has other versions of the optional peers, for reasons of its own.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { assertMainJob, installLocked, installTarball, makeProject, node } from './support.mjs'

const project = makeProject(after)
await installLocked(project, 'peers')
await installTarball(project)

const run = (script, env) => node(project, ['--input-type=module', '--eval', script], env)

test('the package installs beside them, and the main job runs', (t) => assertMainJob(t, project))

const workflow = `
  import { cairnHarness, durableAgent } from 'cairn-agent/vercel'
  await durableAgent({ harness: cairnHarness() }).session('a').pending()`

const USES = [
  [
    /needs @babel\/standalone 7\.28\.4 or a later 7\.x here, and 8\.1\.7 is installed/,
    `import { createJailJsCodePlanExecutor } from 'cairn-agent/plans/executor/jailjs'
    createJailJsCodePlanExecutor()`,
  ],
  [
    /needs dompurify 3\.5\.2 .* 3\.2\.7 is installed/,
    `import { createDomPurifyGeneratedUiRenderer } from 'cairn-agent/plans/renderer/dom-purify'
    createDomPurifyGeneratedUiRenderer()`,
  ],
  [
    /needs @sqlite\.org\/sqlite-wasm 3\.55\.0 .* 3\.54\.1 is installed/,
    `import { BrowserSql } from 'cairn-agent/browser'
    await BrowserSql.open(':memory:')`,
  ],
  [/needs @workflow\/world-local 5/, workflow],
  [/needs @workflow\/world-vercel 5/, workflow, { VERCEL_DEPLOYMENT_ID: 'dpl_test' }],
  [
    /must be a World of @workflow\/world 5/,
    `import { createLocalWorld } from '@workflow/world-local'
    ${workflow.replace('harness:', 'world: createLocalWorld(), harness:')}`,
  ],
]

for (const [stderr, script, env = {}] of USES) {
  test(`a subpath says that it ${stderr.source.replaceAll('\\', '')}`, () =>
    assert.rejects(run(script, env), { stderr }))
}

test('a WebSocket is refused with the version of ws that it needs', async () => {
  const answer = await run(`
    import { get } from 'node:http'
    import { createHandler } from 'cairn-agent/http'
    import { serve } from 'cairn-agent/node'
    const host = await serve(createHandler({ session: () => ({}) }, { authorize: () => true }))
    const headers = { connection: 'upgrade', upgrade: 'websocket' }
    get(host.url + '/sessions/a/socket', { headers }, (response) =>
      response.on('end', host.close).pipe(process.stdout))`)
  assert.match(answer, /needs ws 8\.18\.0 or a later 8\.x/)
})
