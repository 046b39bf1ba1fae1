import { parseArgs } from 'node:util'

export const USAGE = `Usage: cairn-agent inspect FILE_OR_POSTGRES_URL [--port NUMBER] [--schema NAME]

Serves the inspector on 127.0.0.1, and prints its address with a token. It runs no turn.

  --port    The default is a free one
  --schema  The Postgres schema that the agent was given, if any`

export class UsageError extends Error {}

export interface Arguments {
  database: string
  isPostgres: boolean
  port: number
  schema: string | undefined
}

const OPTIONS = {
  port: { type: 'string' },
  schema: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
} as const

function split(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true })
  } catch (error) {
    throw new UsageError((error as Error).message.split('. ')[0])
  }
}

/** Undefined if they ask for help. */
export function parseArguments(words: string[]): Arguments | undefined {
  const { values, positionals } = split(words)
  if (values.help) return undefined
  const [command, database, ...more] = positionals
  const { port = '0', schema } = values
  if (command !== 'inspect') throw new UsageError('the only command is inspect')
  if (!database || more.length > 0) throw new UsageError('inspect takes one file or Postgres URL')
  if (!/^\d+$/.test(port) || Number(port) > 65_535) {
    throw new UsageError('--port takes a number from 0 to 65535')
  }
  const isPostgres = /^postgres(ql)?:\/\//i.test(database)
  // What is taken for a file is named in errors, and these may hold a password.
  if (!isPostgres && /:\/+.*@|:\/\/|password\s*=/i.test(database)) {
    throw new UsageError('a URL must begin with postgres:// or postgresql://')
  }
  if (schema !== undefined && !isPostgres) throw new UsageError('--schema is only for Postgres')
  return { database, isPostgres, port: Number(port), schema }
}
