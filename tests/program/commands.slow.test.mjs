// The conversation's commands, but for /undo, and a prompt as an argument.
import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { flat, talk } from './slash.mjs'
import { bash, calling, isAlive, KEY, PNG, until, writing } from './support.mjs'
import { openShell } from './terminal.mjs'

const REFUSAL = { error: { status: 401, message: 'Not today.' } }
const sent = (request) => JSON.stringify(request.body)

test('/help fits 40 columns, and a mistyped command is not sent', async (t) => {
  const { say, mock, screen } = await talk(t, 'Fine.', { columns: 40 })
  const help = await say('/help')
  for (const name of ['!COMMAND', '/undo', '/retry', '/model', '/usage', '/compact', '/new'])
    assert.ok(help.includes(`  ${name} `), name)
  assert.ok((await screen()).includes(help.replace(/ +$/gm, '')), 'the terminal broke a row')
  assert.match(await say('/modle x'), /there is no command \/modle/)
  assert.match(await say('/undo 3'), /takes no argument/)
  assert.match(await say('/usage'), /no tokens/)
  assert.equal(mock.requests.length, 0)
  await say('/tmp is full')
  await say('/etc/hosts')
  assert.deepEqual(mock.last.prompts, ['/tmp is full', '/etc/hosts'])
})

test('/model switches across providers, /usage adds up, and /new starts afresh', async (t) => {
  const models = ['claude-haiku-4-5-20251001', 'gpt-5', 'local']
  const { say, mock, ok, cairn, screen } = await talk(t, 'Fine.', { mock: { models } })
  const [, first] = (await screen()).match(/session (\w+)/)
  assert.match(await say('/model'), /Using claude-\S+ \(claude\)/)
  assert.match(await say('/model claude-haiku-4-5'), /Now using claude-haiku-4-5 \(claude\)/)
  await say('One.')
  assert.equal(mock.last.model, 'claude-haiku-4-5')
  assert.match(await say('/model gpt-5'), /Now using gpt-5 \(codex\)/)
  await say('Two.')
  assert.deepEqual([mock.last.provider, mock.last.model], ['codex', 'gpt-5'])
  await say('/model chat local')
  await say('Three.')
  assert.deepEqual([mock.last.provider, mock.last.prompts], ['chat', ['One.', 'Two.', 'Three.']])
  assert.match(
    flat(await say('/usage')),
    /^claude-haiku\S+ \S+ tokens in.* · \$0\.\d+ gpt-5 .* \$0\.\d+ local .* price unknown In all, at least \$0\./,
  )

  assert.match((await cairn(['run', '-s', first, 'Busy?'])).stderr, /is busy/)
  assert.match(await say('/new'), new RegExp(`cairn --session ${first}`))
  await say('Four.')
  assert.deepEqual([mock.last.model, mock.last.prompts], ['local', ['Four.']])
  await ok(['run', '-s', first, 'Free.'])
  assert.deepEqual([mock.last.model, mock.last.prompts.length], ['local', 4])
})

test('a mistake in /model leaves the conversation on its model', async (t) => {
  const env = { OPENAI_API_KEY: '', AI_GATEWAY_API_KEY: '' }
  const flags = `-m claude-one --config '{"headers":{"x-token":"for-one-provider"}}'`
  const { say, mock } = await talk(t, 'Fine.', { env, flags, mock: { models: ['claude-one'] } })
  for (const [line, error] of [
    ['/model codex gpt-5', /no API key: set OPENAI_API_KEY.*Still using claude-one/],
    ['/model chat local', /not sent to chat.*Still using claude-one/],
    ['/model claude-typo', /does not list claude-typo\. It has claude-one.*Still using claude-one/],
    ['/model two words', /give \/model ID/],
    ['/model codex', /give \/model ID/],
  ]) {
    assert.match(flat(await say(line)), error)
    await say('Still there?')
    assert.deepEqual([mock.last.provider, mock.last.model], ['claude', 'claude-one'])
  }
  assert.match(await say('/model claude-typo'), /Now using claude-typo/)
})

test('/retry carries a failed turn on, whose requests /usage counts', async (t) => {
  const script = ({ index, model }) => {
    if (index === 0) return { calls: [writing('made', 'once')] }
    return model === 'claude-other' ? 'Recovered.' : REFUSAL
  }
  const { say, mock } = await talk(t, script, { flags: '--yes -m claude-first' })
  assert.match(await say('/retry'), /Nothing to retry: the session has no turn/)
  assert.match(await say('Go.'), /Not today[\s\S]*To carry on: \/retry/)
  assert.match(await say('/usage'), /claude-first\s+[1-9]\S* tokens in/)
  await say('/model claude-other')
  assert.match(await say('/retry'), /Recovered/)
  assert.match(sent(mock.last), /Go\..*Wrote 4 bytes to made/)
  assert.match(await say('/retry'), /Nothing to retry: the last turn succeeded/)
  assert.match(await say('/undo'), /Removed made/)
  await say('Anew.')
  assert.doesNotMatch(mock.last.prompts.join(), /Go\./)
})

test('!command runs unasked, and the model sees it with the next message', async (t) => {
  const world = await talk(t, 'Fine.')
  const { say, mock, write, home, db } = world
  write('key', KEY)
  const shown = await say(`!cat key; touch ../outside; printf '\\n\\033[2Jé'; exit 3`)
  assert.match(shown, /\n␛\[2Jé *\n {2}\[exit status 3\] *\n {2}The model will see this/)
  assert.ok(existsSync(join(home, 'outside')))
  await say('! yes 0123456789012345678901234567890123456789 | head -c 40000 | tr -d "\\n"')
  assert.equal(mock.requests.length, 0)
  await say('Why?')
  assert.match(sent(mock.last), /Why\?.*!cat key.*\[redacted\].*exit status 3.*bytes omitted/)
  assert.ok(!sent(mock.last).includes(KEY))
  await say('And now?')
  assert.equal(mock.last.prompts.at(-1), 'And now?')

  mock.script(({ step }) => (step === 0 ? { calls: [writing('copy', '[redacted]')] } : 'Done.'))
  await say('Copy it.')
  assert.match(sent(mock.last), /was shown in place of a key/)

  await world.press('C-d')
  const [, session] = (await world.shows(/--session \w+\n\$$/)).match(/--session (\w+)/)
  await world.ok(['rm', session])
  assert.doesNotMatch(readFileSync(`${db}-history`, 'utf8'), /key|0123|Why/)
})

test('Ctrl-C stops a !command and nothing else, and a second one kills it', async (t) => {
  const { say, enter, press, shows, lineOf, mock } = await talk(t, 'Fine.')
  await enter('!echo $$ > pid; echo early-$((1 + 1)); sleep 600')
  await shows(/early-2/)
  await press('C-c')
  await shows(/killed by signal 2\][\s\S]*\n>$/)
  assert.ok(!isAlive(await lineOf('pid')))
  await enter(
    `!trap 'echo deaf-$((1 + 1))' INT TERM; echo up-$((1 + 1)); while :; do sleep 1; done`,
  )
  await shows(/up-2/)
  await press('C-c')
  await shows(/Another Ctrl-C kills it/)
  await press('C-c')
  await shows(/killed by signal 9\][\s\S]*\n>$/)
  assert.match(await say('Well?'), /Fine/)
  assert.match(sent(mock.last), /early-2/)
})

test('a command, or a yes with more to it, does not answer a question', async (t) => {
  const { enter, shows, has, mock } = await talk(t, calling(bash('touch made')))
  const asksAfter = (text) => shows(new RegExp(`${text}[^?]*(\\? bash[^?]*)?Allow\\?.*:$`))
  await enter('Go.')
  await asksAfter('touch made')
  for (const [line, reply] of [
    ['!echo $EDITOR-$((1 + 1))', 'false-2'],
    ['/undo', 'Answer first'],
    ['Yes, but later', 'answer just y'],
  ]) {
    await enter(line)
    await asksAfter(reply)
  }
  assert.deepEqual([has('made'), mock.requests.length], [false, 1])
  await enter('yes')
  await shows(/Done\.[\s\S]*>$/)
  assert.ok(has('made'))
  await enter('exit')
  await shows(/To carry on.*\n\$$/)
})

test('at 40 columns, a stopped command keeps its last lines and an error its words', async (t) => {
  const script = calling(bash('echo last-$((1 + 1)); sleep 600'))
  const { say, enter, press, shows, mock } = await talk(t, script, { flags: '--yes', columns: 40 })
  await enter('Go.')
  await shows(/last-2/)
  await press('Escape')
  await shows(/cancelled\n {4}last-2\n[\s\S]*>$/)
  const message = 'Your balance is insufficient to continue this conversation today.'
  mock.script({ error: { status: 400, message } })
  const said = await say('More.')
  assert.ok(
    flat(said).includes(message) && said.split('\n').every((row) => row.trimEnd().length <= 40),
    said,
  )
  assert.match(flat(said), /has left the conversation/)
})

test('cairn "a prompt" starts a conversation, or with a pipe runs one turn', async (t) => {
  const { enter, shows, mock, write } = await openShell(t, ({ index }) => `Reply ${index}.`)
  write('dot.png', PNG)
  await enter('$CAIRN "what is this" | cat; echo "and this" | $CAIRN "what is that"')
  await shows(/Reply 0[\s\S]*Reply 1[\s\S]*\$$/)
  assert.deepEqual(mock.last.prompts, ['what is that\n\nand this\n'])
  await enter('$CAIRN -i dot.png "describe it"')
  await shows(/Reply 2[\s\S]*\n>$/)
  await enter('More.')
  await until(() => mock.requests.length === 4)
  assert.match(sent(mock.last), /image\/png.*describe it.*More\./)
})
