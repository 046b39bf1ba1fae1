import { tool } from 'cairn-agent'
import { cairnHarness, durableAgent } from 'cairn-agent/vercel'
import { z } from 'zod'

const time = tool({
  description: 'Tells the time in a time zone, such as Asia/Tokyo.',
  input: z.object({ zone: z.string() }),
  replay: 'safe',
  run: ({ zone }) => new Date().toLocaleString('en-GB', { timeZone: zone }),
})

export const agent = durableAgent({
  harness: cairnHarness({ provider: 'claude', model: 'claude-haiku-5-5', tools: { time } }),
})
