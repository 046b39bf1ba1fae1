// The application in Durable Objects. `/runs` gives the calls that ran, and wakes no object.
import { routeToSession, SessionObject } from 'cairn-agent/cloudflare'
import { gate } from 'cairn-agent/testing'
import { agentOf, appSettings, setClockBack } from './app.mjs'

const runs = []
let isClockSet = false

export class Session extends SessionObject {
  settings() {
    const { GENERATING } = this.env
    if (GENERATING && !isClockSet) setClockBack()
    isClockSet = true
    const hold = GENERATING && gate()
    const { name: _, ...settings } = appSettings(this.agent, { hold, runs }).settings
    return settings
  }

  agent = 'shop'
}

export class CodeSession extends Session {
  agent = 'coder'
}

export default {
  fetch(request, env) {
    const [, route, name] = new URL(request.url).pathname.split('/')
    if (route === 'runs') return Response.json(runs)
    // The old release showed every cause, and has no such option.
    const options = { authorize: () => true, ...(!env.GENERATING && { show_errors: true }) }
    return routeToSession(request, env[agentOf(name)], options)
  },
}
