import { createAgent } from 'cairn-agent'
import { BrowserSql } from 'cairn-agent/browser'
import { AGENTS, agentOf, appSettings } from '../app.mjs'

const agents = {}
const runs = []

Object.assign(globalThis, {
  runs,
  async restore(statements) {
    const sql = await BrowserSql.open('agent')
    await sql.transaction('store', 'restore', statements)
    await sql.close()
  },
  async start() {
    const sql = await BrowserSql.open('agent')
    for (const name of Object.keys(AGENTS))
      agents[name] = await createAgent({ ...appSettings(name, { runs }).settings, sql })
  },
  ask: (name, method, ...given) => agents[agentOf(name)].session(name)[method](...given),
})
