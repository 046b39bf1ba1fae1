// Workloads away from the usual ones. `model` holds settings for the Model, from before the lane is made.
import { measure, measureFresh, per, times, withLongHistory } from './conversation.mjs'
import { TOOL } from './settings.mjs'

const turns =
  (count, reply, finish = (turn) => turn) =>
  async (lane, model) =>
    per(
      count,
      'turn',
      await measureFresh(
        lane,
        model,
        times(count, () => finish(model.script(reply))),
      ),
    )

function framesOf(events) {
  return events.map((event) => /^data: (.*)$/m.exec(Buffer.from(event).toString())[1])
}

function otherTool(index) {
  const property = (name) => [name, { type: 'string', description: `The ${name} to work on.` }]
  return {
    name: `tool_${index}`,
    description: `Does task number ${index}, and reports on it. `.repeat(6),
    parameters: {
      type: 'object',
      properties: Object.fromEntries(['path', 'name', 'mode'].map(property)),
    },
  }
}

export const WIDE = {
  'tiny-chunks': {
    title: 'A turn of 200 deltas in 7-byte chunks',
    run: turns(50, { deltas: 200, chunkBytes: 7 }),
  },
  'large-chunks': {
    title: 'A turn of 2,000 deltas in 64 KB chunks',
    run: turns(50, { deltas: 2000, chunkBytes: 65_536 }),
  },
  'many-tools': {
    title: 'A turn with 200 tools on offer',
    get model() {
      return { tools: [TOOL, ...times(199, (_, index) => otherTool(index))] }
    },
    run: turns(110, { deltas: 200 }),
  },
  parallel: {
    title: 'A turn with 32 parallel calls',
    run: turns(30, { deltas: 2, calls: 32, parallel: true }),
  },
  'large-result': {
    title: 'A turn with a 5 MB tool result, sent whole',
    get model() {
      const limits = { tool_output_bytes: 8 << 20, request_bytes: 64 << 20, tokens: 1e9 }
      return { padding: 'one line of "output"\n'.repeat(238_000), limits }
    },
    run: turns(1, { deltas: 2, calls: 1 }),
  },
  images: {
    title: 'A turn with a 1 MB image, in a session of ten',
    run: turns(10, { deltas: 200 }, (turn) => ({
      ...turn,
      image: `iVBORw0KGgoA${'AbC+'.repeat(250_000)}`,
    })),
  },
  'large-history': {
    title: 'A turn on 20 MB of history',
    async run(lane, model) {
      const conversation = await withLongHistory(lane, model, 400)
      return per(
        5,
        'turn',
        await measure(
          conversation,
          times(5, () => model.script({ deltas: 200 })),
        ),
      )
    },
  },
  socket: {
    title: 'A turn of the 110-turn session over the Responses WebSocket',
    async run(lane, model) {
      const withFrames = (turn) => ({ ...turn, frames: turn.responses.map(framesOf) })
      const script = model.script.bind(model)
      model.script = (reply) => withFrames(script(reply))
      return turns(110, { deltas: 200 })(lane, model)
    },
  },
}
