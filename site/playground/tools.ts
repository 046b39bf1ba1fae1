import { defineTools, type ToolHandlerMapFor } from 'cairn-agent/plans/tool'
import * as v from 'valibot'

const Hut = v.object({ name: v.string(), metres: v.number(), free: v.number() })

export const tools = defineTools({
  huts: {
    list: {
      description: 'Gives every hut with its name, metres and free bunks.',
      input: v.optional(v.object({})),
      output: v.array(Hut),
    },
    reserve: {
      description: 'Takes a name and bunks, and gives the euros. Fails if there is no room.',
      input: v.object({ name: v.string(), bunks: v.pipe(v.number(), v.integer(), v.minValue(1)) }),
      output: v.object({ name: v.string(), euros: v.number() }),
    },
  },
  weather: {
    at: {
      description: 'Takes metres, and gives the sky and wind at that height.',
      input: v.object({ metres: v.number() }),
      output: v.object({ sky: v.string(), wind: v.number() }),
    },
  },
})

/** Handlers over made-up huts, which start afresh for each run. */
export function createHandlers(): ToolHandlerMapFor<typeof tools> {
  const huts = [
    { name: 'Tarn Lodge', metres: 1420, free: 11 },
    { name: 'Col Hut', metres: 2310, free: 6 },
    { name: 'Glacier Hut', metres: 2870, free: 3 },
    { name: 'Ridge Bivouac', metres: 3240, free: 0 },
  ]
  return {
    'huts.list': ({ ok }) => ok(huts),
    'huts.reserve': ({ input: { name, bunks }, ok, err }) => {
      const hut = huts.find((candidate) => candidate.name === name)
      if (!hut) return err({ code: 'not_found', message: `There is no hut named ${name}` })
      if (hut.free < bunks) return err({ code: 'full', message: `${name} has ${hut.free} free` })
      hut.free -= bunks
      return ok({ name, euros: bunks * 32 })
    },
    'weather.at': ({ input: { metres }, ok }) =>
      ok({ sky: metres > 2500 ? 'snow' : 'clear', wind: Math.round(metres / 65) }),
  }
}
