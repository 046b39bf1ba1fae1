import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { executorConformanceCases } from 'cairn-agent/plans/conformance'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { jail } from './support.mjs'

for (const executor of [jail, await createQuickJsBrowserCodePlanExecutor({ timeoutMs: 300 })]) {
  describe(executor.profile.id, () => {
    for (const { name, run } of executorConformanceCases(executor)) test(name, run)
  })
}

test('the suite fails an executor that passes values by reference', async () => {
  const AsyncFunction = (async () => {}).constructor
  const cases = executorConformanceCases({
    profile: { id: 'by-reference', trust: 'controlled', supportsGeneratedUi: false },
    execute: ({ code, globals }) =>
      new AsyncFunction(...Object.keys(globals), code)(...Object.values(globals)),
  })
  const run = (words) => cases.find(({ name }) => name.includes(words)).run()
  await run('any spelling')
  await assert.rejects(run("host's values"), /Expected .*but got/)
  await assert.rejects(run("host's globals"), /Expected .*but got/)
})
