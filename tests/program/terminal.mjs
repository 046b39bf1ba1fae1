// A shell in a tmux of its own.
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { PROGRAM, setUp, until } from './support.mjs'

/** The end of a screen on which the conversation waits for a message. */
export const PROMPT = /\n\n>$/

export async function openTerminal(world, { env, columns = 100, rows = 50 }) {
  async function tmux(...args) {
    const command = ['-u', '-f', '/dev/null', '-S', join(world.home, 'tmux'), ...args]
    const settings = { cwd: world.folder, env: { ...world.env, PS1: '$ ', ...env } }
    return (await promisify(execFile)('tmux', command, settings)).stdout
  }
  const screen = async (...flags) => (await tmux('capture-pane', '-p', ...flags)).trimEnd()
  const terminal = {
    /** The rendered screen. With `-e` it has its styles, and with `-J` wrapped rows are joined. */
    screen,
    /** The same after all that has scrolled off. */
    scrollback: (...flags) => screen('-S', '-', ...flags),
    /** Waits until the screen matches, and gives it. */
    async shows(pattern, ...flags) {
      let seen
      await until(
        async () => {
          seen = await screen(...flags)
          return pattern.test(seen)
        },
        () => `${pattern} in:\n${seen}`,
      )
      return seen
    },
    press: (...keys) => tmux('send-keys', ...keys),
    type: (text) => tmux('send-keys', '-l', '--', text),
    enter: (text) => terminal.type(`${text}\r`),
    paste: (text) => tmux('set-buffer', '--', text, ';', 'paste-buffer', '-p'),
    /** Sends the bytes of `text` one by one, with a moment between them. */
    trickle(text) {
      const steps = [...Buffer.from(text)].map((byte) => ['send-keys', '-H', byte.toString(16)])
      return tmux(...steps.flatMap((step) => [...step, ';', 'run-shell', '-d', '0.002', ';']))
    },
    resize: (width, height = rows) => tmux('resize-window', '-x', `${width}`, '-y', `${height}`),
    /** One of tmux's formats, such as `cursor_flag` or `pane_tty`. */
    property: async (name) => (await tmux('display-message', '-p', `#{${name}}`)).trim(),
    /** Gives a function that returns the bytes written to the terminal from now on. */
    async record() {
      world.write('recording', '')
      await tmux('pipe-pane', `cat >> '${world.path('recording')}'`)
      return () => world.read('recording')
    },
    close: () => tmux('kill-server'),
  }
  const size = ['-x', `${columns}`, '-y', `${rows}`]
  await tmux('new-session', '-d', ...size, 'env', 'PS1=$ ', 'bash', '--norc')
  await terminal.shows(/\$$/)
  return terminal
}

/** A world with a terminal, in whose shell `$CAIRN` is the program. `mock` is for `setUp`. */
export async function openShell(t, script, { env, mock, ...size } = {}) {
  // The terminal is closed before its folder is removed.
  let terminal
  t.after(() => terminal?.close())
  const world = await setUp(t, script, { mock })
  terminal = await openTerminal(world, { env: { CAIRN: PROGRAM, ...env }, ...size })
  return { ...world, ...terminal }
}

/** The same, at the first prompt of a conversation that was started with `flags`. */
export async function converse(t, script, { flags = '', ...options } = {}) {
  const shell = await openShell(t, script, options)
  await shell.enter(`$CAIRN ${flags}`)
  await shell.shows(/session[\s\S]*\n\n>$/)
  return shell
}
