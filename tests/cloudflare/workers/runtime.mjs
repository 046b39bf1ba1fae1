// An object that uses AgentRuntime directly. A request names one of its methods and gives the argument.
import { AgentRuntime, createAgent, LocalHand } from 'cairn-agent'
import module from 'cairn-agent/cairn.wasm'
import { DurableObjectSql, DynamicWorkerHand } from 'cairn-agent/cloudflare'
import { createHandler } from 'cairn-agent/http'
import sandbox from 'cairn-agent/sandbox.wasm'
import { scriptedModel } from 'cairn-agent/testing'

const ECHO = { name: 'echo', description: 'Echoes.', parameters: { type: 'object' } }

export class Probe {
  observations = []
  /** Syncs, model requests and tool calls, in their order. */
  trace = []

  constructor({ storage }, env) {
    this.env = env
    const traced = {
      sql: storage.sql,
      transactionSync: (body) => storage.transactionSync(body),
      sync: async () => {
        this.trace.push('syncing')
        await storage.sync()
        this.trace.push('synced')
      },
    }
    this.sql = new DurableObjectSql(traced, (seen) => this.observations.push(seen))
  }

  async fetch(request) {
    const { method, argument } = await request.json()
    const value = await this[method](argument)
    return Response.json({ value, observations: this.observations, trace: this.trace })
  }

  /** Gives each transaction's rows or error. */
  async transact(transactions) {
    const outcomes = []
    for (const [kind, ...statements] of transactions) {
      try {
        outcomes.push(await this.sql.transaction(kind, 'test', statements))
      } catch (error) {
        outcomes.push(error.message)
      }
    }
    return outcomes
  }

  async turn({ prompt = 'Go.', script, provider = 'claude', config, remote }) {
    const mock = scriptedModel(script)
    const runtime = await AgentRuntime.instantiate(module, this.sql)
    const effect =
      (name, act) =>
      (...given) => {
        this.trace.push(name)
        return act(...given)
      }
    await runtime.open(
      { ...mock.config(provider), scope: 'test', tools: [ECHO], ...config },
      {
        dispatch: effect('model', mock.dispatch),
        tools: { call: effect('tool', (_name, input) => input) },
        remote,
      },
    )
    const request_id = crypto.randomUUID()
    const submitted = await runtime.submit('test', { request_id, prompt })
    const driven = await runtime.drive(request_id)
    await runtime.dispose()
    const { prompts, newResults } = mock.last ?? {}
    return { submitted, report: driven.finished?.report, prompts, results: newResults }
  }

  /** What the inspector's routes give after one turn. */
  async inspect({ overview, paths }) {
    if (overview) this.sql.overview = true
    await this.turn({ script: 'Hi.' })
    const settings = { name: 'reader', drive: false, provider: 'claude', api_key: '' }
    const agent = await createAgent({ ...settings, sql: this.sql })
    const handler = createHandler(agent, { inspector: true, authorize: () => true })
    const answers = []
    for (const path of paths) {
      answers.push(await (await handler(new Request(`http://app.test/${path}`))).json())
    }
    await agent.close()
    return answers
  }

  /** Runs scripts as parallel cells. The first `failures` Dynamic Workers do not start. */
  async cells({ scripts, dynamic, limits, failures = 0 }) {
    let loaded = 0
    const load = (code) => {
      const broken = { ...code.modules, 'cell.js': 'throw new Error("out of luck")' }
      return this.env.LOADER.load(++loaded > failures ? code : { ...code, modules: broken })
    }
    const calls = scripts.map((code) => ({ name: 'exec', input: { code } }))
    const { results } = await this.turn({
      script: [{ calls }, 'Done.'],
      config: { code_mode: true, limits },
      remote: dynamic ? new DynamicWorkerHand(sandbox, { load }) : new LocalHand(sandbox),
    })
    return { loaded, printed: results.map(({ text }) => text) }
  }
}

export default {
  fetch: (request, env) => env.PROBES.getByName(new URL(request.url).pathname).fetch(request),
}
