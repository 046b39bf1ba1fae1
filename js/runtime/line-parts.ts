/** Cuts text that arrives in any pieces into parts of whole lines, for `import`. */
import { HostFailure } from './failure.js'

type Piece = string | Uint8Array
export type Lines = Piece | Iterable<Piece> | AsyncIterable<Piece>

/** A part ends with the first line that takes it past this length. */
export const PART_LENGTH = 1 << 20

/** Gives at least one part, and `more` with all but the last. */
export async function* lineParts(lines: Lines): AsyncGenerator<{ lines: string; more: boolean }> {
  const decoder = new TextDecoder('utf-8', { fatal: true })
  const decode = (piece?: Uint8Array) => {
    try {
      return decoder.decode(piece, { stream: piece !== undefined })
    } catch (cause) {
      throw new HostFailure('import: `lines` must be text, or its bytes in UTF-8', 'invalid', {
        cause,
      })
    }
  }
  let held = ''
  for await (const piece of typeof lines === 'string' || lines instanceof Uint8Array
    ? [lines]
    : lines) {
    let text = typeof piece === 'string' ? piece : decode(piece)
    for (;;) {
      const end = text.indexOf('\n', PART_LENGTH - held.length) + 1
      if (end === 0) break
      yield { lines: held + text.slice(0, end), more: true }
      held = ''
      text = text.slice(end)
    }
    held += text
  }
  yield { lines: held + decode(), more: false }
}
