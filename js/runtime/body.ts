/** Reads a body as UTF-8, and stops at the chunk that takes it past `limit` bytes. */
export async function readText(
  body: ReadableStream<Uint8Array> | null,
  limit: number,
): Promise<{ text: string; isWhole: boolean }> {
  const reader = body?.getReader()
  const decoder = new TextDecoder()
  let text = ''
  for (let bytes = 0; reader; ) {
    const { done, value } = await reader.read()
    if (done) break
    text += decoder.decode(value, { stream: true })
    bytes += value.length
    if (bytes > limit) {
      reader.cancel().catch(() => {})
      return { text, isWhole: false }
    }
  }
  return { text: text + decoder.decode(), isWhole: true }
}
