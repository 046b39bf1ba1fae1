// The examples of docs/testing-agents.md, as a user would run them.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { codeBlocks, example } from '../support/docs.mjs'
import { addPackages, installTarball, makeProject, node } from './support.mjs'

const PAGE = 'docs/testing-agents.md'
const project = makeProject(after)
await installTarball(project)
addPackages(project, ['vitest', 'zod'])

const write = (title, edit = (code) => code) =>
  writeFileSync(join(project, title), edit(example(PAGE, title)))

write('shop.mjs')
write('record.mjs')
const server = await serve(
  scriptedModel([
    { text: 'One moment.', calls: [{ name: 'refund', input: { order: 7 } }] },
    'Done.',
  ]),
)
await node(project, ['record.mjs'], server.env).finally(server.close)

/** With no key, and no sign of the runner that runs this file. */
const run = (args) => node(project, args, { NO_COLOR: '1' })

const RUNNERS = {
  'node:test': {
    args: ['--test', '--test-reporter=tap'],
    passed: /^# pass 3$/m,
    failed: /^# fail 2$/m,
  },
  vitest: {
    args: ['node_modules/vitest/vitest.mjs', 'run'],
    passed: /Tests +3 passed/,
    failed: /Tests +2 failed/,
  },
}

for (const [runner, { args, passed, failed }] of Object.entries(RUNNERS)) {
  test(`${runner}: the tests pass, and then catch two mistakes in the manual's words`, async () => {
    const forRunner = (code) => code.replace("'node:test'", `'${runner}'`)
    write('shop.mjs')
    write('shop.test.mjs', forRunner)
    assert.match(await run(args), passed)

    const reword = (code) => code.replace('is refunded', 'is paid back')
    write('shop.mjs', (code) => reword(code).replace(', { idempotencyKey: call_id }', ''))
    write('shop.test.mjs', (code) => reword(forRunner(code)))
    const { message } = await run(args).then(assert.fail, (error) => error)
    assert.match(message, failed)
    const shown = codeBlocks(PAGE).filter(({ language }) => language === 'text')
    const lines = shown.flatMap(({ code }) => code.trim().split('\n'))
    for (const line of lines) assert.ok(message.includes(line.split('…').at(-1).trim()), line)
  })
}
