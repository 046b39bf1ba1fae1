// How each program is pointed at the model at `url`, given an empty `home`.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const near = (path) => fileURLToPath(new URL(path, import.meta.url))
const CODEX = near(`../node_modules/@openai/codex-linux-${process.arch}/vendor`)
const bash = (command) => ({ name: 'bash', input: { command } })

export const LANES = {
  cairn: {
    provider: 'claude',
    call: bash,
    prepare: (url) => ({
      command: [near('../../build/cairn'), 'run', '--yes', '--model', 'scripted'],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'scripted-key' },
    }),
  },

  // Its own binary, without the Node launcher of its npm package and without its sandbox. Its online
  // services are off, or it would wait five seconds for a name server.
  codex: {
    provider: 'codex',
    call: (cmd) => ({ name: 'exec_command', input: { cmd, login: false } }),
    prepare: (url) => ({
      command: [
        join(CODEX, readdirSync(CODEX)[0], 'bin/codex'),
        ...['exec', '--skip-git-repo-check', '--dangerously-bypass-approvals-and-sandbox'],
        ...['--disable', 'plugins', '--disable', 'apps', '-c', 'analytics.enabled=false'],
        ...['--model', 'scripted', '-c', 'model_provider="scripted"', '-c'],
        `model_providers.scripted={name="scripted",base_url="${url}/v1",wire_api="responses"}`,
      ],
    }),
  },

  pi: {
    provider: 'claude',
    call: bash,
    prepare(baseUrl, home) {
      const scripted = {
        baseUrl,
        api: 'anthropic-messages',
        apiKey: 'scripted-key',
        models: [{ id: 'scripted' }],
      }
      mkdirSync(join(home, '.pi/agent'), { recursive: true })
      writeFileSync(
        join(home, '.pi/agent/models.json'),
        JSON.stringify({ providers: { scripted } }),
      )
      const cli = near('../node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js')
      return {
        command: [process.execPath, cli, '--offline', '--model', 'scripted/scripted', '--print'],
      }
    },
  },
}
