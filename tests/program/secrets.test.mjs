// Which files count as holding secrets.
import assert from 'node:assert/strict'
import { symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { calling, editing, jsonLines, reading, setUp } from './support.mjs'

const ASKING =
  `.env .ENV app/.env.production .env-local .env~ prod.env .envrc .dev.vars .netrc .npmrc
  .pgpass .git-credentials .git/config .aws/config .ssh/deploy keys/id_ed25519 tls/server.key
  cert.pem prod.tfvars terraform.tfstate config/secrets.yml credentials.json secrets/db
  db_password.txt service-account-1.json token.json .bash_history env.production env.local
  #.env# .env2 .npmrc.bak #credentials.json# server.key.old id_rsa~ .netrc.1`.split(/\s+/)
ASKING.push('.env copy', '.env (1)', 'Copy of .env', 'credentials copy 2.json', 'token - Copy.json')
const FREE = `.env.example .env.local.sample id_rsa.pub src/env.js src/secrets.c password.test.js
  tokens.json .gitignore .env.d/../README.md environment.yml keyboard.c env.test.js env.d.ts
  #.env.example# notes.txt.bak`.split(/\s+/)

test('read asks by the name of a file, or for a private key in it', async (t) => {
  const { cairn, write, mock } = await setUp(t)
  for (const name of [...ASKING, ...FREE, '.env.d/a']) write(name, 'text\n')
  write('deploy', '-----BEGIN OPENSSH PRIVATE KEY-----\n')
  mock.script(calling(...[...FREE, ...ASKING, 'deploy'].map((name) => reading(name))))
  const { stdout } = await cairn(['run', '--json', 'Go.'])
  const events = jsonLines(stdout).map(({ event }) => event)
  const ofType = (wanted) => events.filter(({ type }) => type === wanted)
  assert.deepEqual(
    ofType('approval.requested').map(({ input }) => input.path),
    [...ASKING, 'deploy'],
  )
  assert.deepEqual(
    ofType('tool.result').map(({ output }) => output),
    FREE.map(() => 'text\n'),
  )
})

test('a wrong guess at a secret asks, as a right one does', async (t) => {
  const { cairn, write } = await setUp(t, calling(editing('.env', 'PIN=1', 'PIN=2')))
  write('.env', 'PIN=7\n')
  assert.equal((await cairn(['run', 'Go.'])).status, 3)
})

test('an AGENTS.md that links to secrets is not sent', async (t) => {
  const { cairn, write, path, mock } = await setUp(t)
  write('.env', 'PASSWORD=hunter2\n')
  symlinkSync('.env', path('AGENTS.md'))
  assert.match((await cairn(['run', 'Hi.'])).stderr, /may hold secrets, so it is ignored/)
  assert.doesNotMatch(JSON.stringify(mock.last.body), /hunter2/)
})
