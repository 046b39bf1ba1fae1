// Inputs that nothing was tuned to, beside the official SDK, which is the fastest peer on most of the usual ones.
import { WIDE } from '../agent/wide.mjs'

const script = new URL('../agent/worker.mjs', import.meta.url)

export default async function wideSuite(bench) {
  for (const [id, { title }] of Object.entries(WIDE)) {
    // On the socket, the SDK's lane is the same session over HTTP.
    const names = [
      'floor',
      'sdk',
      ...(id === 'socket' ? ['cairn-socket'] : ['cairn-memory', 'cairn-wal']),
    ]
    for (const provider of id === 'socket' ? ['codex'] : bench.providers) {
      for (const text of bench.texts) {
        await bench.row({
          id,
          title,
          unit: 'CPU ms',
          target: { ratio: 0.5 },
          variant: { provider, text },
          rounds: id === 'large-history' ? 1 : undefined,
          lanes: names.map((name) => ({
            name,
            role: { floor: 'floor', sdk: 'peer' }[name] ?? 'cairn',
            script,
            args: [id, name, provider, text],
          })),
        })
      }
    }
  }
}
