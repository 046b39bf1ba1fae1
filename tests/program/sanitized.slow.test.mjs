// The program's tests again, under ASan and UBSan.
process.env.CAIRN_TEST_PROGRAM = 'cairn-asan'

for (const name of [
  'run',
  'errors',
  'network',
  'shell',
  'files',
  'workspace',
  'scripts',
  'secrets',
  'approvals',
  'settings.slow',
  'rules',
  'instructions',
  'recovery',
  'sessions',
  'sharing',
  'retry',
  'progress',
  'commands.slow',
  'undo.slow',
  '../mcp/stdio.slow',
  '../mcp/http.slow',
]) {
  await import(`./${name}.test.mjs`)
}
