import assert from 'node:assert/strict'
import { pdf } from '../../support/samples.mjs'
import { assertMatchesHistory, chatClient, history, outline, sessionClient } from '../client.mjs'
import { eventsOfType } from './waits.mjs'

export const FALLBACK = 'claude-haiku-4-5'

export const turnOptionScenarios = {
  async 'a typed answer is repaired, and a reload shows only the good one'({
    mock,
    host,
    session,
  }) {
    mock.script(['{"total": "seven"}', '{"total": 7}'])
    const output = {
      type: 'object',
      properties: { total: { type: 'number' } },
      required: ['total'],
    }
    await session.post('/turns', { request_id: 'turn', prompt: 'Add.', output })
    assert.deepEqual((await session.report()).ok.output, { total: 7 })
    assert.doesNotMatch((await eventsOfType(session, 'output.rejected'))[0].error, /total/)
    const chat = chatClient(host, { id: session.name })
    await chat.resumeStream()
    assert.deepEqual(outline(chat.lastMessage), [['text', '{"total": 7}']])
    assert.match((await session.post('/turns', { prompt: 'a', output: 7 })).body.error, /`output`/)
  },

  async 'a PDF reaches the model'({ mock, session }) {
    mock.script(['Read.'])
    const file = { mimeType: 'application/pdf', data: pdf(), name: 'bill.pdf' }
    await session.submit([{ type: 'file', ...file }])
    await session.report()
    assert.deepEqual(mock.last.files, [file])
  },

  async 'a rewind takes turns from the context, and not from the usage'({ mock, host, session }) {
    mock.script('Hi.')
    for (const id of ['one', 'two']) await session.submit(id, id).then(() => session.report(id))
    assert.deepEqual((await session.post('/turns/two/rewind')).body, { rewound: true })
    assert.deepEqual((await session.post('/turns/two/rewind')).body, { rewound: false })
    assert.equal((await session.post('/turns/none/rewind')).status, 404)
    await session.submit('three')
    const { ok } = await session.report()
    assert.deepEqual(mock.last.prompts, ['one', 'three'])
    const usage = (await session.get('/usage')).body[ok.model]
    assert.equal(usage.output_tokens, 3 * ok.usage.output_tokens)

    const ids = async (query) => (await history(host, session.name, { query })).map(({ id }) => id)
    assert.deepEqual(await ids('?limit=1'), ['turn', 'reply-turn'])
    assert.deepEqual(await ids('?before=reply-turn'), ['one', 'reply-one'])
  },
}

export const fallbackScenarios = {
  async 'a fallback answers, and the cause stays on the server'({ mock, host }) {
    // A gateway has its own name for it.
    mock.script(({ model }) => (/claude-haiku-4.5$/.test(model) ? 'Here.' : { http: 'quota' }))
    const chat = chatClient(host)
    await chat.sendMessage({ text: 'Go.' })
    assert.deepEqual(outline(chat.lastMessage), [['text', 'Here.']])
    await assertMatchesHistory(host, chat)
    const session = sessionClient(host, chat.id)
    const [{ model, error }] = await eventsOfType(session, 'model.switched')
    assert.deepEqual([model, error], [FALLBACK, 'The model could not answer.'])
    assert.ok((await session.get('/usage')).body[FALLBACK].output_tokens > 0)
  },
}
