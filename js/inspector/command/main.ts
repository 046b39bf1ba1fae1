#!/usr/bin/env node
/** `cairn-agent inspect`: the inspector for one database, on this machine alone. */
import { randomBytes } from 'node:crypto'
import { Agent } from '../../agent/agent.js'
import { type Authorize, bearer, createHandler } from '../../http/index.js'
import { serve } from '../../node/serve.js'
import { describeError } from '../../runtime/failure.js'
import { type Arguments, parseArguments, USAGE, UsageError } from './arguments.js'
import { openFile } from './file.js'
import { openPostgres } from './postgres.js'

function complain(error: unknown): void {
  // A URL that lacks its scheme is taken for a path, and named as one.
  const message = describeError(error).replace(
    /(\w:(?!\/\/))\S+(?=@)|(password=)\S+/g,
    '$1$2[redacted]',
  )
  console.error(`cairn-agent: ${message}`)
}

/** What the page does, and no more. No agent would ever run a prompt that was submitted here. */
function authorizeWith(token: string): Authorize {
  const hasToken = bearer(token)
  return (request, { action }) => {
    const isRetryOrFork = /^\/sessions\/[^/]+\/(fork|retries\/[^/]+)$/.test(
      new URL(request.url).pathname,
    )
    const isOther = ['steer', 'rewind', 'hand'].includes(action)
    return hasToken(request) && (action === 'submit' ? isRetryOrFork : !isOther)
  }
}

async function inspect({ database, isPostgres, port, schema }: Arguments): Promise<void> {
  const { sql, close } = isPostgres ? await openPostgres(database, schema) : openFile(database)
  const agent = await Agent.start(
    {
      sql,
      name: 'inspector',
      drive: false,
      env: {},
      onError: complain,
    },
    true,
  )
  const token = randomBytes(24).toString('base64url')
  const options = { authorize: authorizeWith(token), inspector: true, show_errors: true }
  const handler = createHandler(agent, options)
  const toPage = () => new Response(null, { status: 302, headers: { location: '/inspector/' } })
  const server = await serve(
    (request) => (new URL(request.url).pathname === '/' ? toPage() : handler(request)),
    { port },
  ).catch((error) => {
    throw error.code === 'EADDRINUSE' ? new Error(`port ${port} is in use`) : error
  })
  const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve))
  console.log(`${server.url}/inspector/#token=${token}`)
  if (process.stderr.isTTY) console.error('Open this address. Ctrl-C stops the inspector.')
  await stopped
  await server.close()
  await agent.close()
  await close()
}

try {
  const given = parseArguments(process.argv.slice(2))
  if (given) await inspect(given)
  else console.log(USAGE)
} catch (error) {
  complain(error)
  if (error instanceof UsageError) console.error(`\n${USAGE}`)
  process.exit(error instanceof UsageError ? 2 : 1)
}
