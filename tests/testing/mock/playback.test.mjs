import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { encodeReply, gate, PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { post, secondRequest } from '../../support/samples.mjs'

const TERMINAL = /message_stop|response\.completed|\[DONE\]/
const bodyOf = async (provider, reply) => (await post(scriptedModel(reply), provider)).text()

async function chunksOf(response) {
  const chunks = []
  for await (const chunk of response.body) chunks.push(Buffer.from(chunk))
  return chunks
}

async function readUntil(reader, pattern) {
  let text = ''
  while (!pattern.test(text)) text += Buffer.from((await reader.read()).value)
  return text
}

for (const provider of PROVIDERS) {
  describe(provider, () => {
    test('gives the same view of a request as the others', async () => {
      const mock = scriptedModel((request) =>
        request.newResults.map((result) => `${result.name} ${result.text}`).join(),
      )
      const response = await post(mock, provider, await secondRequest(provider))
      assert.match(await response.text(), /look saw a,look saw b/)
      const { system, prompt, step, thinking, tools, messages, calls, aborted } = mock.last
      assert.deepEqual(
        [system, prompt, step, thinking, aborted],
        ['Be brief.', 'Hi', 1, ['Hm.'], false],
      )
      assert.deepEqual(tools, [
        { name: 'look', description: 'Looks.', parameters: { type: 'object', properties: {} } },
      ])
      assert.deepEqual(
        messages.map((message) => message.role),
        ['user', 'assistant', 'tool', 'tool'],
      )
      assert.deepEqual(calls[1], { id: 'b', name: 'look', input: {} })
    })

    test('reports a script that ran out or is misspelt', async () => {
      const mock = scriptedModel([() => ({ txet: 'a' })])
      assert.deepEqual(
        [(await post(mock, provider)).status, (await post(mock, provider)).status],
        [400, 400],
      )
      assert.match(mock.rejections.join(), /reply has no option `txet`.*no reply/)
    })

    test('cuts at a point, at a byte, and before the head', async () => {
      const reply = { thinking: 'first', text: ['second', 'third'] }
      assert.doesNotMatch(await bodyOf(provider, { ...reply, cut: 'signature' }), /mocksig|second/)
      assert.match(await bodyOf(provider, { ...reply, cut: 'text' }), /second[^\n]*\n\n$/)
      assert.doesNotMatch(await bodyOf(provider, { ...reply, cut: -1 }), TERMINAL)
      assert.equal((await bodyOf(provider, { ...reply, cutBytes: 300 })).length, 300)
      await assert.rejects(bodyOf(provider, { ...reply, cut: 'end', reset: true }), /reset/)
      await assert.rejects(post(scriptedModel({ cut: 'head' }), provider), /reset/)
    })

    test('chunks the same bytes in any way', async () => {
      const chunked = async (chunk) =>
        chunksOf(await post(scriptedModel({ text: ['漢', '😀'], chunk }), provider))
      const [events, whole, bytes] = [
        await chunked('event'),
        await chunked('whole'),
        await chunked(1),
      ]
      assert.equal(events.length, encodeReply(provider, { text: ['漢', '😀'] }).length)
      assert.deepEqual([Buffer.concat(events)], whole)
      assert.deepEqual([Buffer.concat(bytes)], whole)
      assert.equal(bytes.length, whole[0].length)
    })

    test('waits at a gate', async () => {
      const middle = gate()
      const reader = (
        await post(scriptedModel({ text: ['one', middle, 'two'] }), provider)
      ).body.getReader()
      await readUntil(reader, /"one"/)
      const rest = readUntil(reader, TERMINAL)
      assert.equal(await Promise.race([rest, middle.reached.then(() => 'held')]), 'held')
      middle.release()
      assert.match(await rest, /"two"/)
    })

    test('pings in a stall, and notes that the client left', async () => {
      const mock = scriptedModel({ text: ['one', 'two'], stall: 'text', ping: 1 })
      const reader = (await post(mock, provider)).body.getReader()
      assert.doesNotMatch(await readUntil(reader, /((ping|keep-?alive).*){4}/s), /"two"/)
      await reader.cancel()
      assert.equal((await mock.last.done).aborted, true)
    })

    test('obeys an abort before the head', async () => {
      const head = gate()
      const mock = scriptedModel({ text: 'late', hold: { gate: head } })
      const controller = new AbortController()
      const response = post(mock, provider, undefined, { signal: controller.signal })
      await head.reached
      controller.abort()
      await assert.rejects(response, { name: 'AbortError' })
      assert.equal((await mock.received(1)).aborted, true)
    })

    test('sends raw bytes unchanged', async () => {
      const raw = Buffer.concat([
        Buffer.from(': é\r\n\r\ndata: {}\n\ndata: '),
        Buffer.from([0xff, 0x80]),
      ])
      const chunks = await chunksOf(await post(scriptedModel({ raw }), provider))
      assert.equal(chunks.length, 3)
      assert.deepEqual(Buffer.concat(chunks), raw)
    })
  })
}
