import { createAgent } from 'cairn-agent'
import { BrowserSql } from 'cairn-agent/browser'
import { z } from 'zod'

const $ = (id) => document.getElementById(id)

function say(text) {
  const line = document.createElement('p')
  line.textContent = text
  return $('log').appendChild(line)
}

const tools = {
  set_title: {
    description: 'Sets the title of the page',
    input: z.object({ title: z.string() }),
    replay: 'safe',
    run: ({ title }) => {
      document.title = title
      return 'Done.'
    },
  },
}

/** Shows the whole conversation so far, and then follows it. */
async function show(session) {
  let draft
  for await (const { event } of session.events()) {
    if (event.type === 'queued') say(`You: ${event.prompt}`)
    if (event.type === 'assistant.delta') {
      draft ??= say('')
      draft.append(event.text)
    }
    // A reply that was streaming is now either whole or void.
    if (['assistant.message', 'attempt.retracted', 'running'].includes(event.type)) {
      draft?.remove()
      draft = undefined
    }
    if (event.type === 'assistant.message' && event.text) say(event.text)
    if (event.type === 'result' && event.status === 'failed') say(`Failed: ${event.error}`)
  }
}

async function connect() {
  const optIn = ['anthropic-dangerous-direct-browser-access', 'true']
  // This also takes up a turn that was cut off when the page closed.
  const agent = await createAgent({
    sql: await BrowserSql.open('chat'),
    base_url: $('url').value,
    api_key: $('key').value,
    fetch: (url, init) => fetch(url, { ...init, headers: [...init.headers, optIn] }),
    tools,
  })
  const session = agent.session('main')
  $('ask').hidden = false
  $('ask').onsubmit = () => session.send($('prompt').value).then(() => $('ask').reset(), say)
  await show(session)
}

$('connect').onsubmit = () => {
  $('connect').hidden = true
  connect().catch(say)
}
