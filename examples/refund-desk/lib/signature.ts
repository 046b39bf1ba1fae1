/** The desk and the payment provider sign what they send each other. */
import { createHmac, timingSafeEqual } from 'node:crypto'

const MAX_AGE_MS = 5 * 60_000

function digest(time: string, body: string): string {
  const secret = process.env.PAYMENTS_SECRET
  if (!secret) throw new Error('PAYMENTS_SECRET is not set')
  return createHmac('sha256', secret).update(`${time}.${body}`).digest('hex')
}

export function postSigned(url: string, value: object, signal: AbortSignal): Promise<Response> {
  const body = JSON.stringify(value)
  const time = String(Date.now())
  const headers = { 'content-type': 'application/json', signature: `${time}.${digest(time, body)}` }
  return fetch(url, { method: 'POST', headers, body, signal })
}

export function isSigned(body: string, signature: string): boolean {
  const [, time, given] = /^(\d+)\.([0-9a-f]{64})$/.exec(signature) ?? []
  if (!time || !given || Math.abs(Date.now() - Number(time)) > MAX_AGE_MS) return false
  return timingSafeEqual(Buffer.from(given), Buffer.from(digest(time, body)))
}
