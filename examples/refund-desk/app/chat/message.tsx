import { isToolUIPart, type UIMessage } from 'ai'
import type { UiReplyMetadata } from 'cairn-agent'
import { useState } from 'react'
import { FOLLOW_UP } from '@/lib/schemas'
import { submitOnEnter } from './composer'
import { ToolCall, type ToolCallProps } from './tool-call'

export type DeskMessage = UIMessage<UiReplyMetadata>

export const isFollowUp = ({ id }: DeskMessage) => id.includes(FOLLOW_UP)

function Parts({ message, ...tools }: { message: DeskMessage } & ToolCallProps) {
  return message.parts.map((part, index) => {
    const key = `${part.type}-${index}`
    if (isToolUIPart(part)) return <ToolCall key={key} part={part} {...tools} />
    if (part.type !== 'text' && part.type !== 'file') return null
    return (
      <p key={key} className={part.type}>
        {part.type === 'text' ? part.text : (part.filename ?? 'Attachment')}
      </p>
    )
  })
}

interface Props extends ToolCallProps {
  message: DeskMessage
  /** Absent if the message cannot be edited now. */
  onEdit: ((text: string) => void) | undefined
}

export function Message({ message, onEdit, ...tools }: Props) {
  const [isEditing, setEditing] = useState(false)

  if (isEditing && onEdit) {
    const save = (form: FormData) => {
      setEditing(false)
      onEdit(String(form.get('text')))
    }
    return (
      <form action={save} className="stack">
        <textarea
          name="text"
          aria-label="Your message"
          required
          // biome-ignore lint/a11y/noAutofocus: it replaces the button that had the focus
          autoFocus
          defaultValue={message.parts.find((part) => part.type === 'text')?.text}
          onKeyDown={submitOnEnter}
        />
        <div className="row">
          <button type="submit" className="primary">
            Save
          </button>
          <button type="button" onClick={() => setEditing(false)}>
            Cancel
          </button>
          <span className="faint">This removes later messages. A paid refund stays paid.</span>
        </div>
      </form>
    )
  }

  return (
    <article className={`message ${message.role} ${message.metadata?.status ?? ''}`}>
      <span className="unseen">{message.role === 'user' ? 'You:' : 'The desk:'}</span>
      {isFollowUp(message) && <span className="faint">Follow-up</span>}
      <Parts message={message} {...tools} />
      {onEdit && (
        <button type="button" className="link" onClick={() => setEditing(true)}>
          Edit
        </button>
      )}
      {message.metadata?.error && <p className="bad">{message.metadata.error}</p>}
    </article>
  )
}
