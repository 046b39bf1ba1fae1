// An agent in a process of its own. With `send` it begins that many turns, whose calls never end. With
// `url` it finishes the stored turns on that model, and exits.
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'

const { path, send = 0, url, ...settings } = JSON.parse(process.argv[2])
const mock = scriptedModel({ calls: [{ name: 'pay' }] })
const model = url
  ? { provider: 'claude', base_url: url, api_key: 'key' }
  : { ...mock.config('claude'), dispatch: mock.dispatch }
let started = 0
const run = () => new Promise(() => ++started === send && console.log('started'))
const tools = { pay: { description: 'Pays.', run } }
const sql = new NodeSql(path, { sync: false })
const agent = await createAgent({ name: 'shop', sql, tools, env: {}, ...model, ...settings })
for (let index = 0; index < send; index++) await agent.session(`s${index}`).send('Go.')
if (url) await agent.resume()
