import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { toStandardJsonSchema } from '@valibot/to-json-schema'
import { LocalHand, loadSandboxModule, mcpTools, tool } from 'cairn-agent'
import { planTools } from 'cairn-agent/plans/agent'
import { defineTools } from 'cairn-agent/plans/tool'
import * as v from 'valibot'
import { z } from 'zod'
import { temporaryFolder } from '../support/session.mjs'
import { callThenEcho, startAgent } from './support.mjs'

const valibot = v.object({ count: v.number(), unit: v.optional(v.string(), 'kg') })
const SCHEMAS = {
  Zod: z.object({ count: z.number(), unit: z.string().default('kg') }),
  Valibot: valibot,
  'converted Valibot': toStandardJsonSchema(valibot),
}

for (const [vendor, input] of Object.entries(SCHEMAS)) {
  test(`a ${vendor} schema is shown to the model, and checks and fills its input`, async (t) => {
    const run = t.mock.fn(({ count, unit }, { session }) => `${count} ${unit} for ${session}`)
    const calls = [{ count: 2 }, { count: 'two' }].map((input) => ({ name: 'weigh', input }))
    const tools = { weigh: tool({ description: 'Weighs.', input, run }) }
    const { ask, mock } = await startAgent(t, { script: callThenEcho(...calls), tools })
    assert.match(await ask('Go.', 'ada'), /^2 kg for ada\nInvalid input: count: /)
    assert.equal(run.mock.callCount(), 1)
    const { properties, required } = mock.last.tools[0].parameters
    assert.deepEqual([properties.count, required], [{ type: 'number' }, ['count']])
  })
}

test('the tools of code plans keep their handlers and both schemas', async (t) => {
  const spec = { description: 'Halves.', input: z.object({ n: z.number() }), output: z.int() }
  const plans = defineTools({ math: { half: spec } })
  const half = ({ input: { n }, ok, err }) =>
    n ? ok(n / 2) : err({ code: 'zero', message: 'No.' })
  const calls = [4, 0, 3].map((n) => ({ name: 'math_half', input: { n } }))
  const tools = planTools(plans, { 'math.half': half })
  const { ask } = await startAgent(t, { script: callThenEcho(...calls), tools })
  assert.match(await ask('Go.'), /^2\nzero: No\.\nThe tool ran, but .*int/)

  assert.throws(() => planTools(plans, {}), /"math.half" has no handler/)
  const twins = defineTools({ math: { half: spec }, math_half: spec })
  assert.throws(() => planTools(twins, { 'math.half': half, math_half: half }), /both be named/)
})

test('a real MCP server reads, fails and, once approved, writes', async (t) => {
  const folder = temporaryFolder(t)
  const server = import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js')
  const args = [fileURLToPath(server), folder]
  const client = new Client({ name: 'test', version: '1.0.0' })
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' }),
  )
  t.after(() => client.close())
  writeFileSync(`${folder}/note.txt`, 'Buy tea. 茶')

  const script = callThenEcho(
    { name: 'fs_read_text_file', input: { path: `${folder}/note.txt` } },
    { name: 'fs_read_text_file', input: { path: `${folder}/absent.txt` } },
    { name: 'fs_write_file', input: { path: `${folder}/new.txt`, content: 'Done.' } },
  )
  const tools = await mcpTools(client, { prefix: 'fs.', approval: (name) => name === 'write_file' })
  const { session, mock } = await startAgent(t, { script, tools })
  const reply = await session.send('Go.')
  const asked = []
  for await (const { event } of reply.events()) {
    if (event.type !== 'approval.requested') continue
    asked.push(event.tool)
    await session.approve(event.call_id, { approved: true })
  }
  assert.deepEqual(asked, ['fs_write_file'])
  assert.match(await reply.text(), /^Buy tea\. 茶\n.*ENOENT/)
  assert.deepEqual(
    mock.last.results.map(({ isError }) => isError),
    [false, true, false],
  )
  assert.equal(readFileSync(`${folder}/new.txt`, 'utf8'), 'Done.')
})

const double = tool({
  description: 'Doubles.',
  input: z.object({ n: z.number() }),
  run: ({ n }) => 2 * n,
})
const cell = { name: 'exec', input: { code: 'text(await tools.double({ n: 21 }))' } }

test('code_mode runs cells that call the tools', async (t) => {
  const { ask } = await startAgent(t, {
    script: callThenEcho(cell),
    tools: { double },
    code_mode: true,
  })
  assert.match(await ask('Go.'), /Script completed.*42/s)
})

test('an executor that cannot be made, or has failed, is made again', async (t) => {
  const sandbox = await loadSandboxModule()
  const made = []
  const remote = () => {
    if (made.push(new LocalHand(sandbox)) === 1) throw new Error('the executor is away')
    return made.at(-1)
  }
  const echo = callThenEcho(cell)
  const script = (request) => {
    if (request.prompt === 'Three.' && made.length === 3) made[2].dispose()
    return echo(request)
  }
  const limits = { wait_ms: 50 }
  const { ask, errors } = await startAgent(t, { script, tools: { double }, remote, limits })
  assert.match(await ask('One.'), /42/)
  made[1].dispose()
  assert.match(await ask('Two.'), /42/)
  assert.match(await ask('Three.'), /42/)
  assert.deepEqual(
    [made.length, errors.map(({ message }) => message)],
    [4, ['the executor is away', 'the executor has failed']],
  )
})
