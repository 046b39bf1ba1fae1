// The official reference server over both transports, and the official SDK with no handshake.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { calling, until } from '../program/support.mjs'
import { call, pathOf, setUpServers } from './support.mjs'

const EVERYTHING = pathOf('@modelcontextprotocol/server-everything/dist/index.js')

// The reference server would listen on every address, and not say which port it got.
const ON_LOOPBACK = `data:text/javascript,import { Server } from 'node:net';
  const { listen } = Server.prototype;
  Server.prototype.listen = function () {
    return listen.call(this, 0, '127.0.0.1', () => console.log('Port', this.address().port))
  }`

async function serve(world, args) {
  const server = world.start(['--import', ON_LOOPBACK, ...args], { command: process.execPath })
  await until(() => /Port \d+\n/.test(server.output.stdout))
  return { url: `http://127.0.0.1:${server.output.stdout.match(/Port (\d+)/)[1]}/mcp` }
}

const TRANSPORTS = {
  stdio: (_, file) => ({ type: 'stdio', command: process.execPath, args: [file] }),
  HTTP: (world, file) => serve(world, [file, 'streamableHttp']),
}

describe('official servers', { concurrency: 2 }, () => {
  for (const [name, reach] of Object.entries(TRANSPORTS)) {
    test(`the reference server gives each kind of result over ${name}`, async (t) => {
      const world = await setUpServers(t)
      world.configure({ ref: await reach(world, EVERYTHING) })
      const [echo, image, resource, structured, invalid] = await world.use(
        call('ref__echo', { message: 'héllo\n世界' }),
        call('ref__get-tiny-image'),
        call('ref__get-resource-reference', { resourceType: 'Text', resourceId: 2 }),
        call('ref__get-structured-content', { location: 'Chicago' }),
        call('ref__get-sum', { a: 'one' }),
        call('ref__trigger-long-running-operation', { duration: 0.1, steps: 2 }),
      )
      assert.equal(echo.text, 'Echo: héllo\n世界')
      assert.equal(image.images.length, 1)
      assert.match(resource.text, /Resource 2: This is a plaintext resource/)
      assert.equal(typeof JSON.parse(structured.text).humidity, 'number')
      assert.equal(invalid.isError, true)
      const progress = (await world.events()).filter(({ type }) => type === 'tool.progress')
      assert.deepEqual(progress.at(-1).data, { progress: 2, total: 2 })
      assert.ok(!world.offered().includes('mcp__ref__simulate-research-query'), 'it needs tasks')
    })

    test(`a server that takes no handshake works over ${name}`, async (t) => {
      const regions = ['north', ' süd\r\nX: y']
      const calls = regions.map((region) => call('new__locate', { region }))
      const world = await setUpServers(t, calling(...calls))
      world.configure({ new: await reach(world, pathOf('./stateless.mjs')) })
      await world.ok(['run', '--yes', 'Go.'])
      assert.deepEqual(
        await world.outcomes(),
        regions.map((region) => ['completed', `In ${region}`]),
      )
    })
  }
})
