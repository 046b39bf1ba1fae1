import { convertFileListToFileUIParts, type FileUIPart } from 'ai'
import { type KeyboardEvent, useState } from 'react'

export function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>) {
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return
  event.preventDefault()
  event.currentTarget.form?.requestSubmit()
}

interface Props {
  notice: string
  onSend(message: { text: string; files: FileUIPart[] }): void
}

export function Composer({ notice, onSend }: Props) {
  const [text, setText] = useState('')
  const [files, setFiles] = useState<FileUIPart[]>([])
  const canSend = text.trim() !== '' || files.length > 0

  return (
    <form
      className="composer stack"
      onSubmit={(event) => {
        event.preventDefault()
        if (!canSend) return
        onSend({ text, files })
        setText('')
        setFiles([])
      }}
    >
      {files.length > 0 && (
        <p className="row">
          <span className="file">{files.map(({ filename }) => filename).join(', ')}</span>
          <button type="button" className="link" onClick={() => setFiles([])}>
            Remove
          </button>
        </p>
      )}
      <textarea
        aria-label="Message"
        placeholder="Write a message"
        rows={1}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={submitOnEnter}
      />
      <div className="row spread">
        <label className="button">
          Attach
          <input
            type="file"
            className="unseen"
            accept="application/pdf,text/plain,image/png,image/jpeg"
            multiple
            onChange={async ({ target }) => {
              const added = await convertFileListToFileUIParts(target.files ?? undefined)
              setFiles((earlier) => [...earlier, ...added])
              target.value = ''
            }}
          />
        </label>
        <output className="notice waiting">{notice}</output>
        <button type="submit" className="primary" disabled={!canSend}>
          Send
        </button>
      </div>
    </form>
  )
}
