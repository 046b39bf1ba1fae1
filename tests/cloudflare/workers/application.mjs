// A subclass with RPC methods and an alarm of its own. It tells the test's server of all that it does.
import { SessionObject } from 'cairn-agent/cloudflare'

export class Desk extends SessionObject {
  async #tell(kind, more) {
    const body = JSON.stringify({ kind, ...more })
    const response = await fetch(this.env.NEWS_URL, { method: 'POST', body })
    if (!response.ok) throw new Error(`no ${kind}`)
    return response.json()
  }

  settings() {
    const wait = async ({ timeout_ms }, { call_id, context, suspend }) => {
      await this.#tell('wait', { call_id, context })
      return suspend({ timeout_ms })
    }
    const parameters = { type: 'object', properties: { timeout_ms: { type: 'number' } } }
    const onRest = async (session) => {
      const waiting = (await session.pending()).flatMap(({ approvals }) => approvals)
      await this.#tell('rest', { session: session.name, tools: waiting.map(({ tool }) => tool) })
    }
    return {
      tools: {
        wait: { description: 'Waits.', parameters, run: wait },
        gated: { description: 'Asks.', approval: true, run: () => 'done' },
      },
      ...(this.env.ON_REST && { onRest }),
      ...this.env.SETTINGS,
    }
  }

  /** Takes the steps that the test answers with. */
  async alarm({ retryCount }) {
    const set = await this.ctx.storage.getAlarm()
    const steps = await this.#tell('alarm', { retryCount, set, time: Date.now() })
    for (const step of steps) await this.#tell('step', { result: await this.perform(...step) })
  }

  async perform(name, ...args) {
    const { storage } = this.ctx
    if (name in storage) return storage[name](...args)
    if (name === 'setInTransaction') return storage.transaction((inner) => inner.setAlarm(...args))
    if (name === 'tables') return storage.sql.exec('SELECT name FROM sqlite_master').toArray()
    if (name === 'import') return this.importSession(...args)
    const session = await this.session()
    if (name === 'ask') return (await session.send(...args)).text()
    if (name === 'export') return (await Array.fromAsync(session.export())).join('')
    return session[name](...args)
  }
}

export class Plain extends SessionObject {
  settings = () => ({})

  perform(time) {
    return this.ctx.storage.setAlarm(time)
  }
}

export class Field extends Plain {
  alarm = () => {}
}

export default {
  async fetch(request, env) {
    const { binding, name, args } = await request.json()
    try {
      return Response.json({ ok: await env[binding].getByName(name).perform(...args) })
    } catch (error) {
      return Response.json({ error: error.message })
    }
  },
}
