// The lanes of the workerd suite. Each answers a turn from a Durable Object.
import Anthropic from '@anthropic-ai/sdk'
import { routeToSession, SessionObject } from 'cairn-agent/cloudflare'
import { CONTEXT_WINDOW, INSTRUCTIONS, MAX_OUTPUT_TOKENS, MODELS } from '../agent/settings.mjs'

const written = { rows: 0, alarms: 0 }

export class Floor {
  constructor(_ctx, env) {
    this.url = `${env.ANTHROPIC_BASE_URL}/v1/messages`
  }

  async fetch(request) {
    const response = await fetch(this.url, { method: 'POST', body: await request.text() })
    for await (const _chunk of response.body);
    return Response.json({})
  }
}

export class Sdk {
  messages = []

  constructor(_ctx, env) {
    this.client = new Anthropic({ apiKey: env.ANTHROPIC_API_KEY, baseURL: env.ANTHROPIC_BASE_URL })
  }

  async fetch(request) {
    const { client, messages } = this
    messages.push({ role: 'user', content: (await request.json()).prompt })
    const settings = { model: MODELS.claude, max_tokens: MAX_OUTPUT_TOKENS, system: INSTRUCTIONS }
    const { content } = await client.messages.stream({ ...settings, messages }).finalMessage()
    messages.push({ role: 'assistant', content })
    return Response.json({ answer: content[0].text })
  }
}

export class Cairn extends SessionObject {
  constructor(ctx, env) {
    const setAlarm = ctx.storage.setAlarm.bind(ctx.storage)
    ctx.storage.setAlarm = (time) => {
      written.alarms++
      return setAlarm(time)
    }
    super(ctx, env)
  }

  settings() {
    const observe = ({ rows_written }) => {
      written.rows += rows_written
    }
    const model = MODELS.claude
    return { model, instructions: INSTRUCTIONS, context_window: CONTEXT_WINDOW, observe }
  }
}

export default {
  fetch(request, env) {
    const [, first, name] = new URL(request.url).pathname.split('/')
    if (first === 'written') return Response.json(written)
    if (first === 'sessions') return routeToSession(request, env.cairn, { authorize: () => true })
    return env[first].getByName(name).fetch(request)
  },
}
