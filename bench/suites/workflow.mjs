// SQL batches of two turns with a tool call each, on Workflow's local world.

const MOST_BATCHES = { on: 8, strict: 16 }
const MODELS = [
  ['at-once', 'answers at once', { text: 'Done.' }],
  ['slow', 'takes 300 ms to its first byte', { text: 'Done.', delay: 300 }],
  ['streaming', 'also streams for 2 s', { text: Array(40).fill('word '), delay: 300, pace: 50 }],
]

async function countBatches(durability, answer) {
  const { deploy, run, tool } = await import('../../tests/vercel/support.mjs')
  const script = ({ step }) =>
    step === 0 ? { calls: [{ name: 'look' }], delay: answer.delay } : answer
  const cleanUps = []
  const owner = { after: (action) => cleanUps.push(action) }
  const deployment = deploy(owner, {
    script,
    durability,
    harness: { tools: { look: tool(() => 'it') } },
  })
  try {
    const { session, close } = deployment.start()
    for (const prompt of ['One.', 'Two.']) {
      const result = await run(session, prompt)
      if (result.status !== 'completed') throw new Error(JSON.stringify(result))
    }
    await close()
    return { value: (await deployment.steps()).filter((name) => name === 'cairn.sql').length }
  } finally {
    for (const cleanUp of cleanUps) await cleanUp()
  }
}

export default async function workflowSuite(bench) {
  for (const [model, habit, answer] of MODELS) {
    for (const [durability, value] of Object.entries(MOST_BATCHES)) {
      await bench.row({
        id: 'workflow-batches',
        title: `Two turns with a tool call each, when the model ${habit}`,
        unit: 'SQL batches',
        variant: { model, durability },
        target: model === 'at-once' ? { value } : undefined,
        rounds: 1,
        lanes: [{ name: 'cairn', role: 'cairn', measure: () => countBatches(durability, answer) }],
      })
    }
  }
}
