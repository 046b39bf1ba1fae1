/** Reads an export. The core does the reading, so it takes and refuses just what `import` does. */
import { memorySql } from '#memory-sql'
import type { Session } from '../../agent/session.js'
import { createAgent } from '../../index.js'
import type { FinalReport, Prompt } from '../../runtime/events.js'
import type { Lines } from '../../runtime/line-parts.js'
import { scriptedModel } from '../mock/provider.js'
import { Transcript } from './transcript.js'

/** The notes of a `queued` record, which no event shows. */
interface Notes {
  output?: object
  had_context?: boolean
  settings?: { tools?: string[] }
}

export interface RecordedTurn extends Notes {
  request_id: string
  prompt: Prompt
  status?: FinalReport['status']
}

export interface Recording {
  /** Those with a prompt that began to run, in that order. */
  turns: RecordedTurn[]
  transcript: Transcript
}

async function readNotes(session: Session): Promise<Map<string, Notes | undefined>> {
  const notes = new Map<string, Notes | undefined>()
  for await (const page of session.export()) {
    for (const line of page.split('\n').filter(Boolean)) {
      const commit: { records?: { kind: string; request_id: string; notes?: Notes }[] } =
        JSON.parse(line)
      for (const record of commit.records ?? [])
        if (record.kind === 'queued') notes.set(record.request_id, record.notes)
    }
  }
  return notes
}

async function readSession(session: Session): Promise<Recording> {
  const notes = await readNotes(session)
  const transcript = new Transcript()
  const queued = new Map<string, RecordedTurn>()
  const turns = new Set<RecordedTurn>()
  for (let after = 0, hasMore = true; hasMore; ) {
    const page = await session.page(after, 256)
    for (const logged of page.events) {
      const { event } = logged
      const turn = queued.get(logged.request_id ?? '')
      transcript.add(logged)
      if (event.type === 'queued' && event.prompt !== undefined) {
        const { request_id, prompt } = event
        queued.set(request_id, { ...notes.get(request_id), request_id, prompt })
      }
      if (turn && event.type === 'running') turns.add(turn)
      if (turn && event.type === 'result') turn.status = event.status
    }
    after = page.next_cursor
    hasMore = page.has_more
  }
  return { turns: [...turns], transcript }
}

export async function readRecording(lines: Lines): Promise<Recording> {
  const sql = memorySql()
  const reader = await createAgent({
    ...scriptedModel().settings,
    sql,
    name: 'reader',
    drive: false,
  })
  try {
    return await readSession(await reader.import('recording', lines))
  } finally {
    await reader.close()
    sql.close()
  }
}
