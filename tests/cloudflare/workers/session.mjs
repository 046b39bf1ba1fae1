// Serves the app of the HTTP scenarios. `/stats` tells what each object has done, and wakes none.
import { routeToSession, SessionObject } from 'cairn-agent/cloudflare'
import { agentSettings, handlerOptions } from '../../http/app.mjs'

const stats = {}

const failingHooks = {
  observe: () => Promise.reject(new Error('no metrics')),
  published: () => Promise.reject(new Error('no webhook')),
  onError(error) {
    console.log(`onError got ${error.message}`)
    throw new Error('no logger')
  },
}

export class Session extends SessionObject {
  #stats

  constructor(ctx, env) {
    stats[ctx.id.name] ??= { lives: 0, rings: 0, alarms: 0, rows: 0, workers: 0 }
    const own = stats[ctx.id.name]
    const setAlarm = ctx.storage.setAlarm.bind(ctx.storage)
    ctx.storage.setAlarm = (time) => {
      own.alarms++
      return setAlarm(time)
    }
    super(ctx, env)
    this.#stats = own
    own.lives++
    const ring = this.alarm
    this.alarm = () => {
      own.rings++
      return ring()
    }
  }

  /** How many rows each table has. */
  tables() {
    const { sql } = this.ctx.storage
    const names = sql
      .exec("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'cairn%'")
      .toArray()
    return Object.fromEntries(
      names.map(({ name }) => [name, sql.exec(`SELECT * FROM ${name}`).toArray().length]),
    )
  }

  async remove() {
    return (await this.session()).remove()
  }

  settings() {
    const { env: _, ...common } = agentSettings(this.env)
    const load = (code) => {
      this.#stats.workers++
      return this.env.LOADER.load(code)
    }
    return {
      ...common,
      hands: Boolean(this.env.HANDS),
      loader: this.env.LOADER && { load },
      observe: ({ rows_written }) => {
        this.#stats.rows += rows_written
      },
      ...(this.env.FAILING_HOOKS && failingHooks),
      ...this.env.SETTINGS,
    }
  }
}

export default {
  async fetch(request, env) {
    const { pathname } = new URL(request.url)
    if (pathname === '/rpc') {
      const { name, method } = await request.json()
      return Response.json(await env.SESSIONS.getByName(name)[method]())
    }
    if (pathname === '/stats') return Response.json(stats)
    if (pathname === '/unrouted') return env.SESSIONS.getByName('unrouted').fetch(request)
    return routeToSession(request, env.SESSIONS, handlerOptions)
  },
}
