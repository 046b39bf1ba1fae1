import assert from 'node:assert/strict'
import { once } from 'node:events'
import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import { gate } from 'cairn-agent/testing'
import { BODY_BYTES, READER_TOKEN, TOKEN } from '../app.mjs'
import { screen, sessionClient, until } from '../client.mjs'

export const call = (name, label) => ({ name, input: { label } })
export const ofType = (events, type) => events.filter(({ event }) => event.type === type)

export const turnScenarios = {
  async 'a turn with a tool is submitted, reported and paged'({ mock, session, effects }) {
    mock.script([{ calls: [call('act', 'one')] }, (request) => `I ${request.newResults[0].text}.`])
    const turn = { prompt: 'Go.', request_id: 'turn', metadata: { from: 'test' } }
    assert.equal((await session.post('/turns', turn)).body.request_id, 'turn')
    const report = await session.report()
    assert.equal(report.ok.message, 'I did one.')
    assert.deepEqual(report.metadata, { from: 'test' })
    assert.deepEqual(await session.post('/turns', turn), { status: 200, body: report })
    assert.equal((await session.post('/turns', { ...turn, prompt: 'Other.' })).status, 409)
    assert.deepEqual((await session.get('/turns')).body, { turns: [] })

    const log = await session.log()
    assert.deepEqual(await session.log(2), log)
    assert.deepEqual([log[0].seq, log.at(-1).seq], [report.first_seq, report.last_seq])
    assert.deepEqual((await session.get('/turns/turn/events')).body.events, log)
    assert.equal(effects.length, 1)
  },

  async 'a POST can stream its turn, and a finished stream says not to come back'({ mock, host }) {
    mock.script(['First.', { text: ['你好', ' 🌍', '\n\ndata: no\r\n'] }])
    const session = sessionClient(host, `ünï/cödé ?#% ${crypto.randomUUID()}`)
    await session.submit('One.', 'first')
    const body = `\uFEFF${JSON.stringify({ prompt: 'Two.', request_id: 'turn' })}\r\n`
    const events = await Array.fromAsync(session.stream('/turns/', { method: 'POST', body }))
    assert.equal(screen(events), '你好 🌍\n\ndata: no\r\n')
    assert.deepEqual([events[0].event.type, events.at(-1).event.type], ['queued', 'result'])

    const headers = { accept: 'text/event-stream', 'last-event-id': String(events.at(-1).seq) }
    assert.equal((await session.send('/turns/turn/events', { headers })).status, 204)
  },

  async 'a reader who reconnects after every event sees each word once'({ mock, session }) {
    const words = Array.from({ length: 8 }, (_, index) => `w${index} `)
    const gates = words.map(() => gate())
    const text = words.flatMap((word, index) => [word, gates[index]])
    mock.script([{ calls: [call('act', 'first')] }, { text }])
    await session.submit('Count.')

    const seen = []
    while (seen.at(-1)?.event.type !== 'result') {
      const cursor = String(seen.at(-1)?.seq ?? 0)
      const [path, headers] =
        seen.length % 2
          ? ['/events?after=0', { 'last-event-id': cursor }]
          : [`/events?after=${cursor}`]
      for await (const event of session.stream(path, { headers })) {
        seen.push(event)
        break
      }
      if (seen.at(-1).event.type === 'assistant.delta') gates.shift().release()
    }
    assert.equal(screen(seen), words.join(''))
    assert.equal(ofType(seen, 'assistant.delta').length, words.length)
    assert.deepEqual(seen, await session.log())
  },

  async 'a steer reaches the running turn, and no other'({ mock, session }) {
    const hold = gate()
    mock.script([{ calls: [call('act', 'x')], hold: { gate: hold } }, (request) => request.prompt])
    assert.equal((await session.post('/steer', { prompt: 'Early.' })).status, 409)
    await session.submit('Go.')
    await hold.reached
    const steer = { id: 'once', prompt: 'Turn left.' }
    assert.deepEqual(await session.post('/steer', steer), { status: 202, body: { id: 'once' } })
    assert.equal((await session.post('/steer', steer)).status, 202)
    hold.release()
    assert.match((await session.report()).ok.message, /Turn left\./)
    assert.equal(ofType(await session.log(), 'steer.taken').length, 1)
  },

  async 'a denied call does not run'({ mock, session, effects }) {
    mock.script([{ calls: [call('gated', 'x')] }, (request) => request.newResults[0].text])
    await session.submit('Go.')
    const { approvals } = await session.report('turn', ({ approvals }) => approvals.length)
    const path = `/approvals/${approvals[0].call_id}`
    assert.equal((await session.post(path, { approved: 'no' })).status, 400)
    assert.equal((await session.post(path, { approved: false, reason: 'Too dear' })).status, 200)
    assert.match((await session.report()).ok.message, /Too dear/)
    assert.deepEqual(effects, [])
  },

  async 'a turn sleeps until its retry time with nobody asking'({ mock, session }) {
    mock.script([{ http: 'rate_limit', headers: { 'retry-after': '1' } }, 'At last.'])
    await session.submit('Go.')
    await until(() => mock.requests.length === 2)
    assert.equal((await session.report()).ok.message, 'At last.')
    const [{ event }] = ofType(await session.log(), 'retrying')
    assert.ok(mock.requests[1].time >= event.retry_at)
  },

  async 'strangers, readers and other sites are refused'({ session }) {
    const post = { method: 'POST', body: '{"prompt":"Hi."}' }
    const status = async (path, headers, init) =>
      (await session.send(path, { headers, ...init })).status
    const reader = { authorization: `Bearer ${READER_TOKEN}` }
    assert.equal((await fetch(session.address('/events'))).status, 401)
    assert.equal(await status('/events', { authorization: 'Bearer wrong' }), 401)
    assert.equal(await status('/events', reader), 200)
    for (const path of ['/turns', '/steer', '/turns/a/cancel', '/approvals/a']) {
      assert.equal(await status(path, reader, post), 401, path)
    }
    assert.equal(await status('/turns', { origin: 'https://stranger.example' }, post), 403)

    const origin = 'https://friend.example'
    const preflight = await fetch(session.address('/turns'), {
      method: 'OPTIONS',
      headers: { origin },
    })
    assert.equal(preflight.headers.get('access-control-allow-origin'), origin)
    assert.equal(await status('/events', { origin }), 200)
    assert.deepEqual(await session.log(), [])
  },

  async 'bad requests are named, and change nothing'({ session, host }) {
    const post = (body) => ({ method: 'POST', body })
    const cases = [
      ['/turns', post('{"prompt":'), 400, /not JSON/],
      ['/turns', post(Buffer.from('{"prompt":"é"}', 'latin1')), 400, /not UTF-8/],
      ['/turns', post('[]'), 400, /object/],
      ['/turns', post('{}'), 400, /prompt/],
      ['/turns', post('{"prompt":7}'), 400, /prompt/],
      ['/turns', post('{"prompt":"a","scope":"other"}'), 400, /no field "scope"/],
      ['/turns/none', {}, 404, /no such turn/],
      ['/turns/none/events', {}, 404, /no such turn/],
      ['/turns/none/cancel', post(), 404, /no such turn/],
      ['/approvals/none', post('{"approved":true}'), 409, /not waiting/],
      ['/events?after=-1', {}, 400, /after/],
      ['/events?cursor=5', {}, 400, /no parameter "cursor"; it has after, limit/],
      ['/events?after=1&after=2', {}, 400, /after is given more than once/],
      ['/turns?stream=true', post('{"prompt":"a"}'), 400, /no parameter "stream"/],
      ['/turns/none/cancel', post('{"request_id":"other"}'), 400, /request_id is not the path's/],
      ['/approvals/a', post('{"call_id":"b","approved":true}'), 400, /call_id is not the path's/],
      ['/events', post(), 405, /GET/],
      ['/socket', {}, 426, /WebSocket/],
      ['/nothing', {}, 404, /route/],
    ]
    for (const [path, init, status, error] of cases) {
      const response = await session.send(path, init)
      assert.match((await response.json()).error, error)
      assert.equal(response.status, status, path)
    }
    assert.equal((await sessionClient(host, 'two\nlines').get('/events')).status, 400)
    assert.deepEqual(await session.log(), [])
  },

  // workerd drops a connection whose upload is left unread, which a client that writes on may meet
  // before the refusal. So each has its own, and stops at the byte that settles the matter.
  async 'a body past the limit is refused before it ends'({ session }) {
    const declared = [{ 'content-length': BODY_BYTES + 1 }, '']
    const streamed = [{}, 'x'.repeat(BODY_BYTES + 1)]
    for (const [length, start] of [declared, streamed]) {
      const headers = { authorization: `Bearer ${TOKEN}`, ...length }
      const upload = request(session.address('/turns'), { method: 'POST', headers, agent: false })
      upload.write(start)
      const [response] = await once(upload, 'response')
      upload.on('error', () => {})
      assert.match((await json(response)).error, /over 262144 bytes/)
      assert.equal(response.statusCode, 413)
      upload.destroy()
    }
    assert.deepEqual(await session.log(), [])
  },
}
