// Mistakes in `mcpServers`.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setUpServers, TOKEN } from './support.mjs'

const url = 'http://127.0.0.1/mcp'
const manyKeys = Object.fromEntries(
  Array.from({ length: 65 }, (_, i) => [`KEY_${i}`, `${TOKEN}-${i}`]),
)

test('a mistake names its line', async (t) => {
  const world = await setUpServers(t)
  for (const [server, line, pattern] of [
    ['npx', 3, 'either `command` or `url`'],
    [{ command: 'true', url }, 3, 'either `command` or `url`'],
    [{ url, type: 'sse' }, 5, '"sse" transport'],
    [{ command: 'true', type: 'http' }, 5, '`type` must be'],
    [{ command: 'true', autoApprove: [] }, 5, 'no setting "autoApprove"'],
    [{ url, env: {} }, 5, 'no setting "env"'],
    [{ command: '' }, 4, '`command` must be'],
    [{ command: 'true', args: ['a', 1] }, 7, 'each of `args`'],
    [{ command: 'true', args: 'a' }, 5, 'must be a list'],
    [{ command: 'true', args: [`\${input:key}`] }, 6, 'a variable is written'],
    [{ command: 'true', args: ['${OPEN'] }, 6, 'a variable is written'],
    [{ command: 'true', env: { 'A=': '' } }, 6, 'name of a variable'],
    [{ command: 'true', env: manyKeys }, 3, 'more keys'],
    [{ command: 'true', cwd: '.' }, 5, '`cwd` must begin'],
    [{ command: 'true', disabled: 'yes' }, 5, 'true or false'],
    [{ command: 'true', tool_timeout_sec: 0 }, 5, 'number from 1'],
    [{ url: `ws://127.0.0.1/?key=${TOKEN}` }, 4, 'https URL$'],
    [{ url, headers: { Key: `${TOKEN}\nA: b` } }, 6, 'one line$'],
    [{ url, headers: { Accept: 'a' } }, 6, 'cannot be set'],
  ]) {
    world.configure({ s: server })
    await world.refused(['run', 'Go.'], 2, new RegExp(`config.json:${line}: .*${pattern}`))
  }
  world.configure({ 'a.b': { url }, a_b: { url } })
  await world.refused(['run', 'Go.'], 2, /config.json:6: .*already called mcp__a_b/)
})

test('a server whose variable is not set is left out', async (t) => {
  const world = await setUpServers(t)
  world.configure({ s: { command: 'touch', args: [world.path('ran'), `\${env:UNSET}`] } })
  const { status, stderr } = await world.cairn(['run', 'Go.'])
  assert.equal(status, 0)
  assert.match(stderr, /config.json:3: going on without the MCP server "s": UNSET is not set/)
  assert.ok(!world.has('ran'))
})
