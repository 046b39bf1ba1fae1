// Typed output and files, through `createAgent`, against real servers. See README.md.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createAgent, tool } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { z } from 'zod'
import { pdf } from '../support/samples.mjs'
import { APIS } from './apis.mjs'
import { calling } from './hosts.mjs'
import { startProxy } from './proxy.mjs'
import { MODEL, SERVERS } from './servers.mjs'

/** The other routes ignore structured output, so the model has only the instructions. */
const BOUND = ['llama/chat', 'ollama/chat', 'ollama/responses']

const Person = z.object({ name: z.string().max(20), age: z.int().min(0) })
const ada = { name: 'Ada', age: 36 }

/** `send` begins a new session, unless it is given the name of one. */
async function start(t, route, tools) {
  const [name, api] = route.split('/')
  const server = await SERVERS[name]()
  t.after(() => server[Symbol.asyncDispose]())
  const { url, exchanges } = await startProxy(t, server)
  const agent = await createAgent({
    sql: new NodeSql(':memory:'),
    env: APIS[api].env(url),
    model: MODEL,
    limits: { output_tokens: 64 },
    tools,
  })
  t.after(() => agent.close())
  const send = (prompt, options, session = crypto.randomUUID()) =>
    agent.session(session).send(prompt, options)
  const paths = () => [...new Set(exchanges.map(({ path }) => path))]
  return { send, exchanges, assertRoute: () => assert.deepEqual(paths(), [APIS[api].path]) }
}

const routes = Object.keys(SERVERS).flatMap((name) =>
  Object.keys(APIS).map((api) => `${name}/${api}`),
)

for (const route of routes) {
  test(`${route} agent output: answers fit their schemas`, async (t) => {
    const { send, assertRoute } = await start(t, route)
    const ask = async (prompt, output) => (await send(prompt, { output })).object()
    const repeat = `Repeat this exactly: ${JSON.stringify(ada)}`
    assert.deepEqual(await ask(repeat, Person), ada)
    const Nobody = Person.extend({ age: z.int().min(15).max(17).multipleOf(7) })
    await assert.rejects(ask(repeat, Nobody), { kind: 'output' })
    assertRoute()
    if (!BOUND.includes(route)) return

    assert.deepEqual(await ask('Ada is 36 years old. Give her name and age.', Person), ada)
    const Colour = z.enum(['red', 'green', 'blue'])
    Colour.parse(await ask('What colour is grass?', Colour))
    const Colours = z.array(Colour).length(2)
    Colours.parse(await ask('Name two colours.', Colours))
  })

  test(`${route} agent files: text is read, and a PDF is not passed over`, async (t) => {
    const { send, exchanges, assertRoute } = await start(t, route)
    const file = (mimeType, data) => [
      { type: 'file', mimeType, data },
      { type: 'text', text: 'What is the name of the dog?' },
    ]
    const refused = await send(file('application/pdf', pdf()), {}, 'dog')
    await assert.rejects(refused.text(), { kind: 'invalid' })
    assert.equal(exchanges.length, 1)
    const read = await send(file('text/plain', btoa('The name of the dog is Bamse.')), {}, 'dog')
    assert.match(await read.text(), /Bamse/)
    assertRoute()
  })
}

for (const route of BOUND) {
  test(`${route} agent output: a tool runs before the answer`, async (t) => {
    const paid = []
    const pay = tool({
      description: 'Pays for an order.',
      input: z.object({ order: z.string() }),
      run: ({ order }) => `Receipt ${paid.push(order)}.`,
    })
    const { send } = await start(t, route, { pay })
    const output = z.object({ paid: z.boolean() })
    output.parse(await (await send(calling('pay', { order: 'lamp' }), { output })).object())
    assert.deepEqual(paid, ['lamp'])
  })
}
