// The web tier. It takes prompts and streams events, and needs no tools and no model's key.
import { createAgent } from 'cairn-agent'
import { bearer, createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { PostgresSql } from 'cairn-agent/postgres'
import pg from 'pg'

const { CAIRN_TOKEN, DATABASE_URL, HOST, PORT = '8787' } = process.env

const pool = new pg.Pool({ connectionString: DATABASE_URL })
const agent = await createAgent({ name: 'payments', sql: new PostgresSql(pool), drive: false })
const handler = createHandler(agent, { authorize: bearer(CAIRN_TOKEN), show_errors: true })
const { url } = await serve(handler, { host: HOST, port: Number(PORT) })
console.log(`the web tier is at ${url}`)
