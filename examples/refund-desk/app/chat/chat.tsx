'use client'

import { useChat } from '@ai-sdk/react'
import { lastAssistantMessageIsCompleteWithToolCalls } from 'ai'
import type { LoggedEvent } from 'cairn-agent'
import { useEffect, useState } from 'react'
import type { Order } from '@/lib/shop'
import { Composer } from './composer'
import { type DeskMessage, isFollowUp, Message } from './message'

const isUnfinished = ({ metadata }: DeskMessage) =>
  metadata?.status === 'queued' || metadata?.status === 'running'

interface Props {
  id: string
  history: DeskMessage[]
  orders: Order[]
}

export function Chat({ id, history, orders }: Props) {
  const chat = useChat<DeskMessage>({
    id,
    messages: history,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls,
    // The server has gone away. Its turns go on when it is back.
    onError(error) {
      if (error instanceof TypeError) setTimeout(() => chat.resumeStream(), 1000)
    },
  })
  const { messages, status, error, resumeStream } = chat
  const last = messages.at(-1)
  const isOffline = error instanceof TypeError
  const isIdle = (status === 'ready' || status === 'error') && !messages.some(isUnfinished)
  const isThinking = status === 'submitted' || (last?.parts.length === 0 && isUnfinished(last))
  const hasFailed = last?.metadata?.status === 'failed'
  // Even a queued message has a reply, unless the server never got it or refused it.
  const isUnsent = isIdle && last?.role === 'user'

  // No open stream tells of a follow-up that is due, or of a question that a new message cancels.
  const [cursor] = useState(history.at(-1)?.metadata?.cursor ?? 0)
  useEffect(() => {
    const events = new EventSource(`/api/sessions/${id}/events?after=${cursor}`)
    events.onmessage = ({ data }) => {
      const { event }: LoggedEvent = JSON.parse(data)
      const isCancel = event.type === 'result' && event.status === 'cancelled'
      if (event.type === 'due' || isCancel) void resumeStream()
    }
    return () => events.close()
  }, [id, cursor, resumeStream])

  function edit({ id: messageId, parts }: DeskMessage, text: string) {
    void chat.sendMessage({ messageId, text, files: parts.filter((part) => part.type === 'file') })
  }

  // From the message on, since a retry gives one message several replies.
  function regenerate() {
    return chat.regenerate({ messageId: messages.findLast(({ role }) => role === 'user')?.id })
  }

  // Unlike `regenerate`, this keeps what the failed turn had done.
  async function retry(reply: DeskMessage) {
    const turn = encodeURIComponent(reply.id.replace(/^reply-/, ''))
    await fetch(`/api/sessions/${id}/turns/${turn}/retry`, { method: 'POST' })
    await resumeStream()
  }

  // The prompt of a follow-up is the desk's own.
  const shown = messages.filter((message) => message.role !== 'user' || !isFollowUp(message))
  return (
    <main className="chat">
      <h1 className="unseen">Your chat with the refund desk</h1>
      <div className="scroller">
        <div className="stack" role="log">
          {shown.length === 0 && <p className="faint">Ask about an order, or for a refund.</p>}
          {shown.map((message) => (
            <Message
              key={message.id}
              message={message}
              orders={orders}
              onChoose={(toolCallId, output) =>
                chat.addToolOutput({ tool: 'choose_order', toolCallId, output })
              }
              onEdit={isIdle && message.role === 'user' ? (text) => edit(message, text) : undefined}
            />
          ))}
          {isThinking && <p className="faint">Thinking…</p>}
          {isIdle && last && (hasFailed || !isFollowUp(last)) && (
            <p className="row">
              {isUnsent && <span className="bad">Your message was not sent.</span>}
              <button
                type="button"
                className={hasFailed || isUnsent ? undefined : 'link'}
                onClick={() => (hasFailed ? retry(last) : regenerate())}
              >
                {hasFailed || isUnsent ? 'Try again' : 'Regenerate'}
              </button>
            </p>
          )}
        </div>
      </div>
      <Composer notice={isOffline ? 'Reconnecting…' : ''} onSend={chat.sendMessage} />
    </main>
  )
}
