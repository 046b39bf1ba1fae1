import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { tools } from './tools.js'

const sql = new NodeSql('agent.db')
export const agent = await createAgent({ sql, name: 'shop', tools, code_mode: true })
