// An agent in Node that obeys lines on its input, like writer.c, and answers each with one line.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { createInterface } from 'node:readline'
import { DatabaseSync } from 'node:sqlite'
import { Worker } from 'node:worker_threads'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'

const [path, name] = process.argv.slice(2)
const sql = new NodeSql(path)
const agent = await createAgent({ sql, onError: () => {} })
let second

const commands = {
  ask: async (id) => (await agent.session(name).send(id, { request_id: id })).text(),
  read: (file) => readFileSync(file).length,
  lock: () => typeof sql.lock(name),
  'open-second': () => {
    second = new NodeSql(path)
  },
  async 'open-in-worker'() {
    const code = `import('${import.meta.resolve('cairn-agent/node')}').then(({ NodeSql }) => {
      const { parentPort, workerData } = process.getBuiltinModule('node:worker_threads')
      const sql = new NodeSql(workerData)
      parentPort.on('message', () => sql.close()).postMessage('open')
    })`
    await once(new Worker(code, { eval: true, workerData: path }), 'message')
  },
  'open-plain': () => {
    second = new DatabaseSync(path)
    second.exec('PRAGMA schema_version')
  },
  'close-second': () => second.close(),
  'keep-reading': (file) => {
    const again = () => readFile(file).then(() => setTimeout(again, 3))
    again()
  },
  async close() {
    await agent.close()
    sql.close()
  },
}

console.log('ready')
for await (const line of createInterface({ input: process.stdin })) {
  const [command, argument] = line.split(' ')
  try {
    console.log(`ok ${await commands[command](argument)}`)
  } catch (error) {
    console.log(`error ${error.message}`)
  }
}
