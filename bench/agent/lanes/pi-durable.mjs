// Pi Durable on its SQLite storage: one file a session, in WAL mode with synchronous=NORMAL.
import {
  AssistantEntry,
  createRegistry,
  defineExtension,
  defineTool,
  Harness,
  section,
} from '@earendil-works/pi-durable'
import { openNodeSqliteStorage } from '@earendil-works/pi-durable/storage/sqlite/node'
import { INSTRUCTIONS, TOOL } from '../settings.mjs'
import { importFrom, piModels, textOf } from './pi-models.mjs'

const PACKAGE = '@earendil-works/pi-durable'

export async function createLane({ provider, model }) {
  const { BACKGROUND_CONTEXT: context } = await importFrom(
    PACKAGE,
    '@earendil-works/chord',
    'context/index',
  )
  const pi = await piModels(PACKAGE, provider, model.fetch)
  const lookup = defineTool({
    ...TOOL,
    execute: async (input) => ({ output: [{ type: 'text', text: model.lookup(input) }] }),
  })
  const sections = [section('preamble', () => INSTRUCTIONS, { tag: false })]
  const registry = createRegistry()
  registry.install(defineExtension({ name: 'bench', tools: [lookup], sections }))

  return {
    async open(name) {
      const harness = await Harness.open(
        await openNodeSqliteStorage(`${name}.db`),
        { models: pi.models, registry },
        context,
      )
      const root = await harness.root(context, {
        agent: { model: { provider: 'mock', modelId: pi.model.id } },
      })
      return {
        async turn(prompt) {
          const submission = await root.submit({ type: 'input', content: prompt }, context)
          const settled = await submission.wait(context)
          if (settled.status !== 'done') throw new Error(JSON.stringify(settled))
          const answer = await root.commit(
            (tx) => tx.entry(AssistantEntry, settled.answer),
            context,
          )
          return textOf(answer.model[0])
        },
        close: () => harness.close(context),
      }
    },
  }
}
