// A conversation in which a test gives one line at a time.
import { until } from './support.mjs'
import { converse } from './terminal.mjs'

/** `say` enters a line, waits for the next prompt, and gives what was printed in between. */
export async function talk(t, script, options) {
  const world = await converse(t, script, options)
  async function say(line) {
    // From the start of the last row, whose text a command may replace.
    const before = (await world.scrollback('-J')).lastIndexOf('\n') + 1
    await world.enter(line)
    let added
    await until(
      async () => {
        added = (await world.scrollback('-J')).slice(before)
        return /\n *\n>( .*)?$/.test(added)
      },
      () => `a prompt after:\n${added}`,
    )
    return added.slice(added.indexOf('\n') + 1, added.lastIndexOf('>')).trimEnd()
  }
  return { ...world, say }
}

/** Text with its rows joined, wherever they were broken. */
export const flat = (text) => text.trim().replace(/\s+/g, ' ')
