/** Shapes that the server and the pages share. */
import { z } from 'zod'

export const Refund = z.object({
  order: z.int(),
  amount: z.number().positive().multipleOf(0.01).describe('In US dollars'),
  reason: z.string(),
})

export const Progress = z.object({ step: z.string() })
export const Payment = z.object({ reference: z.string(), amount: z.number() })

export const Summary = z.object({
  problem: z.string().describe('What the customer wants, in one sentence'),
  evidence: z.string().describe('What their attachments show, if there are any'),
  mood: z.enum(['calm', 'impatient', 'angry']),
  next_step: z.string(),
})

/** Begins the id of a turn that the desk has started itself. */
export const FOLLOW_UP = 'follow-up-'

export const dollars = (amount: number, digits = 2) => `$${amount.toFixed(digits)}`
