// What the workspace tools give to a script, which computes with their values.
import assert from 'node:assert/strict'
import { appendFileSync } from 'node:fs'
import { test } from 'node:test'
import { PLACES } from './places.mjs'
import { calling, setUp as setUpProgram } from './support.mjs'

const LIMIT = 8 << 20
const CSV = Array.from({ length: 5000 }, (_, row) => `order${row},10\n`).join('')

/** Gives what `code` returns. In it, `failure(call)` is the end of the error of a call. */
async function evaluate({ cell }, code) {
  const { printed } = await cell(`
    const failure = (call) => call.then(() => 'none', (error) => error.message.slice(-200))
    ${code}`)
  assert.match(printed, /^Script completed/)
  return JSON.parse(printed.slice(printed.indexOf('[')))
}

for (const where of ['a cell', 'a hand']) {
  const setUp = PLACES[where]

  test(`${where}: a script gets a whole file and a whole output`, async (t) => {
    const place = await setUp(t)
    const files = { csv: CSV, line: `order,${'é'.repeat(100_000)}`, empty: '' }
    for (const [name, text] of Object.entries(files)) place.write(name, text)
    const separated = await evaluate(
      place,
      `for (const path of ${JSON.stringify(Object.keys(files))}) {
        const content = await tools.bash({ command: 'cat ' + path })
        await tools.write({ path: path + '.copy', content })
        await tools.write({ path, content: (await tools.read({ path })).replaceAll(',', ';') })
      }
      return (await tools.bash({ command: "printf 'a\\\\0b\\\\37c'" })).split('\\0')`,
    )
    assert.deepEqual(separated, ['a', 'b\x1fc'])
    for (const [name, text] of Object.entries(files)) {
      assert.ok(place.read(`${name}.copy`) === text, name)
      assert.ok(place.read(name) === text.replaceAll(',', ';'), name)
    }
  })

  test(`${where}: offset and limit give a script those lines and nothing else`, async (t) => {
    const place = await setUp(t)
    place.write('csv', CSV)
    const ranges = [{ offset: 2, limit: 1 }, { limit: 4500 }, { offset: 10 }, { offset: 5001 }]
    const parts = await evaluate(
      place,
      `const parts = await Promise.all(
        ${JSON.stringify(ranges)}.map((range) => tools.read({ path: 'csv', ...range })))
      return parts.map((text) => [text.split('\\n').length - 1, text.slice(-10)])`,
    )
    assert.deepEqual(parts, [
      [1, 'order1,10\n'],
      [4500, 'er4499,10\n'],
      [4991, 'er4999,10\n'],
      [0, ''],
    ])
  })

  test(`${where}: a value of more than 8 MiB fails, and says so`, async (t) => {
    const place = await setUp(t)
    place.write('most', 'a'.repeat(LIMIT))
    place.write('more', `a\n${'a'.repeat(LIMIT - 1)}`)
    const [read, printed, part, unread, unprinted] = await evaluate(
      place,
      `return [
        (await tools.read({ path: 'most' })).length,
        (await tools.bash({ command: 'cat most' })).length,
        await tools.read({ path: 'more', limit: 1 }),
        await failure(tools.read({ path: 'more' })),
        await failure(tools.bash({ command: 'cat more' })),
      ]`,
    )
    assert.deepEqual([read, printed, part], [LIMIT, LIMIT, 'a\n'])
    assert.match(unread, /more than the 8388608 bytes that a script gets/)
    assert.match(
      unprinted,
      /the command ran, but its output has 8388609 bytes.*\n\[exit status 0]$/,
    )
  })

  test(`${where}: a failed command and text that is not UTF-8 reject`, async (t) => {
    const place = await setUp(t)
    place.write('csv', CSV)
    place.write('latin', Buffer.from('José,1\n', 'latin1'))
    const [failed, unread, unprinted] = await evaluate(
      place,
      `return [
        await tools.bash({ command: 'cat csv; exit 3' }).catch((error) => [error.name,
          error.status, error.message.match(/order/g).length, error.message.slice(-15)]),
        await failure(tools.read({ path: 'latin' })),
        await failure(tools.bash({ command: 'cat latin' })),
      ]`,
    )
    assert.deepEqual(failed, ['ToolError', 'failed', 5000, '[exit status 3]'])
    assert.match(unread, /latin is not UTF-8/)
    assert.match(unprinted, /the command ran, but its output is not UTF-8/)
  })

  test(`${where}: a read that a script awaited counts in the next process`, async (t) => {
    const { cell, approve, write, read, path } = await setUp(t)
    const code = `await tools.write({ path: 'a', content: await tools.read({ path: 'a' }) + '2' })`
    write('a', '1')
    assert.ok((await cell(code, 'ask')).waits)
    await approve()
    assert.equal(read('a'), '12')
    assert.ok((await cell(code, 'ask')).waits)
    appendFileSync(path('a'), ' mine')
    assert.match((await approve()).results[1], /changed since you read it/)
    assert.equal(read('a'), '12 mine')
  })
}

test('a script that is replayed after a crash writes what it had read', async (t) => {
  const code = `const text = await tools.read({ path: 'csv' })
    await tools.bash({ command: 'kill -9 $PPID' }).catch(() => {})
    await tools.write({ path: 'csv', content: text.toUpperCase() })`
  const exec = { name: 'exec', input: { code } }
  const { cairn, ok, write, read } = await setUpProgram(t, calling(exec))
  write('csv', CSV)
  assert.equal((await cairn(['run', '--yes', '--code-mode', 'Go.'])).signal, 'SIGKILL')
  await ok(['resume', '--yes'])
  assert.ok(read('csv') === CSV.toUpperCase())
})
