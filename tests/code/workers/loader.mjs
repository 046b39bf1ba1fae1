// Runs a turn of subagents on a Worker Loader that keeps Cloudflare's limit, which workerd does not.
import { DynamicWorkerHand } from 'cairn-agent/cloudflare'
import sandbox from 'cairn-agent/sandbox.wasm'
import { Probe } from '../../cloudflare/workers/runtime.mjs'

export { default } from '../../cloudflare/workers/runtime.mjs'

const MAX_IN_FLIGHT = 10

export class Crowd extends Probe {
  /** The prompt of each agent is the script that it runs. */
  async crowd({ prompt }) {
    const counts = { inFlight: 0, most: 0, refused: 0 }
    const open = async (code) => {
      if (counts.inFlight === MAX_IN_FLIGHT) {
        counts.refused++
        throw new Error('Too many concurrent dynamic workers')
      }
      counts.most = Math.max(counts.most, ++counts.inFlight)
      const cell = await this.env.LOADER.load(code).getEntrypoint().open()
      const dispose = () => {
        counts.inFlight--
        cell[Symbol.dispose]()
      }
      return { step: (frame) => cell.step(frame), [Symbol.dispose]: dispose }
    }
    const load = (code) => ({ getEntrypoint: () => ({ open: () => open(code) }) })
    const script = ({ step, prompt, newResults }) => {
      if (step === 0) return { calls: [{ name: 'exec', input: { code: prompt } }] }
      const { text } = newResults[0]
      const wait = {
        calls: [{ name: 'wait', input: { cell_id: /cell ID (\d+)/.exec(text)?.[1] } }],
      }
      return text.startsWith('Script running') ? wait : text
    }
    const limits = { subagents: 64, parallel_calls: 64 }
    const config = { code_mode: true, subagents: true, limits }
    const remote = new DynamicWorkerHand(sandbox, { load })
    const { report } = await this.turn({ script, config, remote, prompt })
    return { ...counts, told: report.ok?.message ?? report }
  }
}
