// The check that keeps the core's includes going one way.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'

const script = fileURLToPath(new URL('../../scripts/check-layers', import.meta.url))

function check(t, files) {
  const core = mkdtempSync(join(tmpdir(), 'cairn-layers-'))
  t.after(() => rmSync(core, { recursive: true }))
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(core, path)), { recursive: true })
    writeFileSync(join(core, path), `${text}\n`)
  }
  return spawnSync(script, [core], { encoding: 'utf8' })
}

test('a layer may include itself and those below it', (t) => {
  const { status, stderr } = check(t, {
    'turn/a.c': '#include <string.h>\n#include "turn/a.h"\n#include "model/config/config.h"',
    'commands/a.c': '#include "instance.h"',
    'scheduler/a.c': '#include "tools/tools.h"\n#include "turn/driver.h"',
  })
  assert.deepEqual([status, stderr], [0, ''])
})

for (const [files, complaint] of [
  [{ 'turn/a.c': '#include "tools/code.h"' }, /turn\/a.c:1: turn may not include tools\/code.h/],
  [{ 'state/a.c': '#include <turn/run.h>' }, /state may not include/],
  [{ 'base/a.c': '#include "base/../turn/run.h"' }, /from the top of the core/],
  [{ 'scheduler/a.c': '#include "instance.h"' }, /scheduler may not include/],
  [{ 'scheduler/a.c': '#include "turn/run.h"' }, /only tools\/tools.h and turn\/driver.h/],
  [{ 'extra/a.c': '' }, /extra is not a layer/],
  [{ 'base/a.h': ' * D1. One.', 'turn/a.h': ' * D1. Another.' }, /D1. is also in base\/a.h/],
]) {
  test(`refused: ${Object.entries(files).flat().join(' ')}`, (t) => {
    const { status, stderr } = check(t, files)
    assert.notEqual(status, 0)
    assert.match(stderr, complaint)
  })
}
