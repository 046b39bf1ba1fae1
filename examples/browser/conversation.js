const log = document.getElementById('log')

function say(text, className = '') {
  return log.appendChild(
    Object.assign(document.createElement('p'), { textContent: text, className }),
  )
}

function showActivity(text) {
  document.getElementById('activity').textContent = text
  document.getElementById('stop').disabled = !text
}

/** Shows the whole conversation so far, and then follows it until `signal` aborts. */
export async function showConversation(session, signal) {
  log.replaceChildren()
  let draft
  for await (const { event } of session.events(0, signal)) {
    // A reply that was streaming is now either whole or void.
    if (['assistant.message', 'attempt.retracted', 'running', 'result'].includes(event.type)) {
      draft?.remove()
      draft = undefined
    }
    switch (event.type) {
      case 'queued':
        say(`You: ${event.prompt}`)
        break
      case 'running':
        showActivity('Waiting for the model…')
        break
      case 'retrying':
        showActivity(`Trying again, after this: ${event.error}`)
        break
      case 'assistant.delta':
        showActivity('Answering…')
        draft ??= say('')
        draft.append(event.text)
        break
      case 'assistant.message':
        if (event.text) say(event.text)
        break
      case 'result':
        showActivity('')
        if (event.status === 'failed') say(`Failed: ${event.error}`, 'problem')
        if (event.status === 'cancelled') say('Stopped.', 'problem')
        if (event.ok?.stop_reason === 'max_tokens') say('The reply was cut short.', 'problem')
        document.getElementById('ask').scrollIntoView({ block: 'nearest' })
    }
  }
}
