import { createAgent } from 'cairn-agent'
import { BrowserSql, corsFetch } from 'cairn-agent/browser'
import { z } from 'zod'
import { showConversation } from './conversation.js'

const $ = (id) => document.getElementById(id)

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

let sql
let agent
let following

function showStatus(text, className = '') {
  Object.assign($('status'), { textContent: text, className })
}

function showError(error) {
  const advice = sql ? 'Check the URL and the key' : 'Close any other tab of this page'
  showStatus(`${error.message}\n${advice}, and connect again.`, 'problem')
  $('connect').scrollIntoView()
}

function setPrompt(text) {
  $('prompt').value = text
  sessionStorage.setItem('prompt', text)
}

/** Can be called again, with another URL or key. */
async function connect(base_url, api_key) {
  showStatus('Opening the conversation…')
  $('ask').hidden = true
  following?.abort()
  await agent?.close()
  sql ??= await BrowserSql.open('chat')
  agent = await createAgent({
    name: 'chat',
    sql,
    base_url,
    api_key,
    headers: { 'anthropic-dangerous-direct-browser-access': 'true' },
    fetch: corsFetch,
    onError: showError,
    tools,
  })
  // `createAgent` has taken up any turn that was cut off when the page closed.
  following = new AbortController()
  const { signal } = following
  showConversation(agent.session('main'), signal).catch((e) => signal.aborted || showError(e))
  showStatus(`Messages go to ${new URL(base_url).host}.`)
  $('ask').hidden = false
}

async function send(text) {
  setPrompt('')
  const reply = await agent
    .session('main')
    .send(text)
    .catch((error) => {
      setPrompt(text + $('prompt').value)
      showError(error)
    })
  // This rejects if the agent is replaced, and then the next one finishes the turn.
  const report = await reply?.report().catch(() => {})
  // A message that got no answer comes back, to be sent again.
  if (report?.status === 'failed') setPrompt($('prompt').value || text)
}

$('connect').onsubmit = async () => {
  $('open').disabled = true
  await connect($('url').value, $('key').value).catch(showError)
  $('open').disabled = false
}
$('ask').onsubmit = () => send($('prompt').value)
$('stop').onclick = async () => {
  const session = agent.session('main')
  // Last first, or the next in the queue would start.
  for (const { report } of (await session.pending()).reverse())
    await session.cancel(report.request_id)
}

// The key is never stored. The URL is, or the key that is entered next would go to the default one.
// A tab keeps its own, and a new tab starts from the last.
$('url').value = sessionStorage.getItem('url') ?? localStorage.getItem('url') ?? $('url').value
sessionStorage.setItem('url', $('url').value)
$('url').oninput = () => {
  for (const storage of [sessionStorage, localStorage]) storage.setItem('url', $('url').value)
}
$('prompt').value = sessionStorage.getItem('prompt') ?? ''
$('prompt').oninput = () => setPrompt($('prompt').value)
