import { useChat } from '@ai-sdk/react'
import { DefaultChatTransport, isToolUIPart } from 'ai'
import type { LoggedEvent } from 'cairn-agent'
import { useEffect, useRef, useState } from 'react'
import type { DeskMessage } from './message'

/** The calls that this page has answered, and that the server has not confirmed yet. */
function answersIn({ parts }: DeskMessage): string[] {
  return parts
    .filter(isToolUIPart)
    .filter((part) => part.providerExecuted === false && part.state === 'output-available')
    .map((part) => part.toolCallId)
}

// The server has the history, and old attachments would make every request larger.
const transport = new DefaultChatTransport<DeskMessage>({
  prepareSendMessagesRequest({ id, trigger, messageId, messages }) {
    const needed = messages.filter((each) => each === messages.at(-1) || answersIn(each).length > 0)
    return { body: { id, trigger, messageId, messages: needed } }
  },
})

export function isOutage(error: Error | undefined): boolean {
  if (error && 'statusCode' in error) return Number(error.statusCode) >= 500
  return error instanceof TypeError
}

export function useDeskChat(id: string, history: DeskMessage[]) {
  const sent = useRef('')
  const chat = useChat<DeskMessage>({
    id,
    messages: history,
    transport,
    resume: true,
    // The SDK's own rule sees only the last reply, but a question may have a message queued behind it.
    sendAutomaticallyWhen({ messages }) {
      const before = sent.current
      sent.current = messages.flatMap(answersIn).join()
      return sent.current !== '' && sent.current !== before
    },
    onFinish({ finishReason }) {
      if (finishReason === 'other') void chat.resumeStream() // Another reply has news.
    },
    onError(error) {
      sent.current = ''
      if (isOutage(error)) setTimeout(() => chat.resumeStream(), 1000)
    },
  })

  // No open stream tells of a follow-up that is due, or of a question that a new message cancels.
  const { resumeStream } = chat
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

  return chat
}
