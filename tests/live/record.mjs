// Writes tests/providers/recordings again. The expected values are read from the streams without cairn.
import assert from 'node:assert/strict'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { APIS, ask, filler, readStream } from './apis.mjs'
import { SERVERS, startOllama } from './servers.mjs'

const WINDOW = 512
const CALL = 'Call weather with {"city":"Oslo"}'

async function recordStreams(server, save) {
  for (const api of Object.keys(APIS)) {
    const send = (text, settings) => ask(server.url, api, [text], settings)
    // With the tool, the template's examples keep the answer short.
    const text = save(api, 'text', await send('Say hello.', { tools: true }))
    assert.ok(text.text && !text.call && text.tokens.output < 64, 'the model did not just answer')
    assert.ok(save(api, 'call', await send(CALL, { tools: true })).call, 'the model made no call')

    const story = (count) => `${filler(count)}\nWrite a long story about this dog.`
    const overhead = readStream(api, (await send(story(1), { limit: 1 })).body).tokens.input - 1
    const full = save(api, 'window-full', await send(story(WINDOW - overhead - 8), { limit: 16 }))
    assert.ok(full.tokens.input + full.tokens.output >= WINDOW, 'the window did not fill')
    save(api, 'overflow', await send(story(WINDOW), { limit: 8 }))
  }
}

for (const [name, start] of Object.entries(SERVERS)) {
  const folder = new URL(`../providers/recordings/${name}/`, import.meta.url)
  const expected = {}
  const files = {}

  function save(api, label, { status, body }) {
    const file = `${api}-${label}.${status === 200 ? 'sse' : 'error'}`
    files[file] = body
    expected[file] =
      status === 200 ? readStream(api, body) : { status, message: JSON.parse(body).error.message }
    return expected[file]
  }

  await using server = await start({ window: WINDOW })
  await recordStreams(server, save)
  if (name === 'ollama') {
    await using plain = await startOllama({ tools: false })
    for (const api of Object.keys(APIS)) {
      save(api, 'no-tools', await ask(plain.url, api, [CALL], { tools: true }))
    }
  }

  files['expected.json'] = JSON.stringify(expected, null, 2)
  rmSync(folder, { recursive: true, force: true })
  mkdirSync(folder, { recursive: true })
  for (const [file, content] of Object.entries(files)) writeFileSync(new URL(file, folder), content)
}
