// Reads a session in the same way under each release. It uses only web standards.

/** Small, so that cursors fall inside commits too. */
const PAGE_EVENTS = 7

/** Every event, and the cursor after each page. */
export async function readLog(session) {
  const log = { events: [], cursors: [] }
  for (let page = { next_cursor: 0, has_more: true }; page.has_more; ) {
    page = await session.page(page.next_cursor, PAGE_EVENTS)
    log.events.push(...page.events)
    log.cursors.push(page.next_cursor)
  }
  return log
}

export const ofType = (events, type) =>
  events.map(({ event }) => event).filter((event) => event.type === type)

/** Gives the events, once there are so many of each type. It sends no command. */
export async function eventsOnce(session, counts) {
  for (const deadline = performance.now() + 60_000; ; ) {
    const { events } = await readLog(session)
    if (Object.entries(counts).every(([type, n]) => ofType(events, type).length >= n)) return events
    if (performance.now() > deadline) {
      const types = events.map(({ event }) => event.type)
      throw new Error(`gave up waiting for ${JSON.stringify(counts)} in ${types}`)
    }
    await new Promise((resolve) => setTimeout(resolve, 25))
  }
}

/** A session's methods, on the HTTP API. */
export function overHttp(url, name) {
  const request = async (path, body) => {
    const init = body && { method: 'POST', body: JSON.stringify(body) }
    const response = await fetch(`${url}/sessions/${name}${path}`, init)
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`)
    return response.json()
  }
  return {
    page: (after, limit) => request(`/events?after=${after}&limit=${limit}`),
    submit: (turn) => request('/turns', turn),
    approve: (call_id, decision) => request(`/approvals/${call_id}`, decision),
  }
}

/** A session's reads, on a runtime. */
export const onRuntime = (runtime, scope) => ({
  page: (after, limit) => runtime.page(scope, after, limit),
})
