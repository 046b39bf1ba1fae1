// Code plans on the QuickJS executor, beside quickjs-emscripten. The workloads are in ../plans/workloads.mjs.
import { stat } from 'node:fs/promises'
import { WORKLOADS } from '../plans/workloads.mjs'

const script = new URL('../plans/worker.mjs', import.meta.url)
const sandbox = new URL('../../dist/sandbox.wasm', import.meta.url)

export default async function plansSuite(bench) {
  for (const [id, { title, ratio }] of Object.entries(WORKLOADS)) {
    await bench.row({
      id,
      title,
      unit: 'CPU ms',
      target: ratio && { ratio },
      lanes: [
        { name: 'bare', role: 'peer', script, args: [id, 'bare'] },
        { name: 'cairn', role: 'cairn', script, args: [id, 'cairn'] },
      ],
    })
  }
  const measure = async () => ({ value: (await stat(sandbox)).size / 1024 })
  await bench.row({
    id: 'sandbox-size',
    title: 'sandbox.wasm',
    unit: 'KiB',
    target: { value: 750 },
    rounds: 1,
    lanes: [{ name: 'cairn', role: 'cairn', measure }],
  })
}
