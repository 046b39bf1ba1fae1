import { messageOf } from '../shared/dom.js'

type Methods = Record<string, (...args: never[]) => unknown>

type Message =
  | { id: number; method: string; args: never[] }
  | { id: number; value: unknown }
  | { id: number; error: string }

interface Port {
  postMessage(message: Message): void
  onmessage: ((event: MessageEvent<Message>) => void) | null
}

export type Call<Far extends Methods> = <Name extends keyof Far & string>(
  method: Name,
  ...args: Parameters<Far[Name]>
) => Promise<Awaited<ReturnType<Far[Name]>>>

/** Serves `near` to the other end of `port`, and gives the function that calls what it serves. */
export function connect<Far extends Methods>(port: Port, near: Methods): Call<Far> {
  const calls = new Map<number, { resolve(value: never): void; reject(error: Error): void }>()
  let lastId = 0

  port.onmessage = async ({ data }) => {
    const { id } = data
    if ('method' in data) {
      try {
        port.postMessage({ id, value: await near[data.method](...data.args) })
      } catch (error) {
        port.postMessage({ id, error: messageOf(error) })
      }
      return
    }
    if ('error' in data) calls.get(id)?.reject(new Error(data.error))
    else calls.get(id)?.resolve(data.value as never)
    calls.delete(id)
  }

  return (method, ...args) =>
    new Promise((resolve, reject) => {
      calls.set(++lastId, { resolve, reject })
      port.postMessage({ id: lastId, method, args })
    })
}
