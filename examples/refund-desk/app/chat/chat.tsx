'use client'

import type { Order } from '@/lib/shop'
import { Composer } from './composer'
import { type DeskMessage, isFollowUp, Message } from './message'
import { isOutage, useDeskChat } from './use-desk-chat'

const isUnfinished = ({ metadata }: DeskMessage) =>
  metadata?.status === 'queued' || metadata?.status === 'running'

interface Props {
  id: string
  history: DeskMessage[]
  orders: Order[]
}

export function Chat({ id, history, orders }: Props) {
  const chat = useDeskChat(id, history)
  const { messages, status, error, resumeStream } = chat
  const last = messages.at(-1)
  const isIdle = (status === 'ready' || status === 'error') && !messages.some(isUnfinished)
  const isThinking = status === 'submitted' || (last?.parts.length === 0 && isUnfinished(last))
  const hasFailed = last?.metadata?.status === 'failed'
  // Even a queued message has a reply, unless the server never got it or refused it.
  const isUnsent = isIdle && last?.role === 'user'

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
      <Composer notice={isOutage(error) ? 'Reconnecting…' : ''} onSend={chat.sendMessage} />
    </main>
  )
}
