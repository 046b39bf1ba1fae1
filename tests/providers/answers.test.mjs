// How a typed answer is read and checked, which is the same on every API.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { openRoute, runTyped, submitTyped } from './common.mjs'

const json = JSON.stringify

/** Gives a function from a schema and a reply to the report. */
async function openJudge(t) {
  const session = await openRoute(t, 'chat', [], { limits: { repairs: 0 } })
  return async (schema, text) => {
    session.mock.script(({ system }) => (/Write a summary/.test(system) ? 'Gist.' : text))
    return runTyped(session, schema)
  }
}

test('an answer is found in a fence or behind a think block', async (t) => {
  const judge = await openJudge(t)
  const value = { a: '``` </think>' }
  for (const text of [
    ` \n${json(value, null, 2)}\n`,
    `\`\`\`json\n${json({ a: 1 })}\n\`\`\``,
    `Here it is:\r\n\`\`\`\r\n${json({ a: '```' })}\r\n\`\`\`\r\nAnything else?`,
    `<think>Perhaps {"a":0}.</think>\n${json(value)}`,
    `Perhaps \`\`\`{"a":0}\`\`\`</think>\`\`\`JSON\n${json(value)}\`\`\``,
    `\`\`\`json\n${json(value)}\n\`\`\``,
  ]) {
    const expected = JSON.parse(text.slice(text.lastIndexOf('{'), text.lastIndexOf('}') + 1))
    assert.deepEqual((await judge({ type: 'object' }, text)).ok?.output, expected, text)
  }
  assert.deepEqual((await judge({ type: 'array' }, '[1]')).ok.output, [1])
})

test('an answer that could be read in two ways gives no value', async (t) => {
  const judge = await openJudge(t)
  for (const [text, error] of [
    ['```{"a":1}``` or ```{"a":2}```', /not JSON/],
    ['<think>```{"a":1}```', /not JSON/],
    ['{"a":1', /not JSON/],
    ['{"a":[{"b":1,"c":{},"\\u0062":2}]}', /the key "b" twice/],
    ['{"a":9007199254740993}', /9007199254740993 is too large/],
    ['{"a":-9.007199254740993e15}', /too large/],
    ['{"a":1e999}', /too large/],
    [`{"a":${'['.repeat(200)}${']'.repeat(200)}}`, /nests too deeply/],
  ]) {
    const report = await judge({ type: 'object' }, text)
    assert.equal(report.kind, 'output', text)
    assert.match(report.error, error)
  }
  const exact = { a: Number.MAX_SAFE_INTEGER, b: 6.02e23, c: 0.1 + 0.2 }
  assert.deepEqual((await judge({ type: 'object' }, json(exact))).ok.output, exact)
})

const string = { type: 'string' }
const format = (name, good, bad) => [{ format: name }, good, bad]

/** A schema, values that fit, and values that do not. */
const KEYWORDS = [
  [{ multipleOf: 0.01 }, [19.99, 0, -0.07, 1234567.89, 'x'], [0.001, 1234567.891]],
  [{ multipleOf: 2 }, [2 ** 40], [2 ** 40 + 1]],
  [
    { uniqueItems: true },
    [[1, '1', [1], { a: 1 }, { a: 2 }]],
    [[{ a: 1, b: 2 }, 3, { b: 2, a: 1 }]],
  ],
  [{ minProperties: 1, maxProperties: 1 }, [{ a: 1 }], [{}, { a: 1, b: 2 }]],
  [{ not: { pattern: '^a' } }, ['ba'], ['ab']],
  [{ oneOf: [{ minimum: 2 }, { maximum: 4 }] }, [1, 5], [3]],
  [{ anyOf: [{ pattern: '^a' }, { pattern: 'b$' }] }, ['a', 'b'], ['ba']],
  // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema
  [{ if: string, then: { minLength: 2 }, else: { minimum: 2 } }, ['ab', 2], ['a', 1]],
  [{ contains: string, maxContains: 1 }, [[1, 'a']], [[1], ['a', 'b']]],
  [{ items: [string], additionalItems: false }, [['a']], [[1], ['a', 'b']]],
  [{ propertyNames: { maxLength: 1 } }, [{ a: 1 }], [{ ab: 1 }]],
  [
    { patternProperties: { '^s': string }, additionalProperties: false },
    [{ s: '' }],
    [{ s: 1 }, { t: null }],
  ],
  [{ dependentRequired: { a: ['b'] } }, [{ b: 1 }, { a: 1, b: 1 }], [{ a: 1 }]],
  [{ dependencies: { a: { required: ['b'] } } }, [{ a: 1, b: 1 }], [{ a: 1 }]],
  [{ prefixItems: [string], items: { $ref: '#/prefixItems/0' } }, [['a', 'b']], [['a', 1]]],
  [{ properties: { a: string }, required: ['a'] }, [{ a: '' }], [{ a: null }]],
  [{ properties: { a: string }, minProperties: 1 }, [{ a: '' }], [{ a: null }]],
  [{ not: { $ref: '#' } }, [], [1]],
  format('date', ['2000-02-29', '2023-12-31'], ['1900-02-29', '2023-04-31', '3 May']),
  format('date-time', ['2027-01-03T02:00:00.5+01:00'], ['2027-01-03T02:00:00', '2027-01-03']),
  format('time', ['23:59:60Z'], ['24:00:00Z']),
  format('duration', ['P1W', 'P1DT2H', 'PT5M'], ['P', 'P1DT', '1D']),
  format('email', ['a.b+c@d.no'], ['a', 'a@b@c', 'a b@c.no']),
  format('hostname', ['a', 'a-b.no'], ['-a', 'a-.no', 'a..b', '']),
  format('ipv4', ['0.10.199.255'], ['1.2.3', '1.2.3.256', '1.2.3.4.', '01.2.3.4']),
  format(
    'ipv6',
    ['::', '::1', 'a::', '1:2:3:4:5:6:7:8', '::ffff:1.2.3.4'],
    ['1:2', '1::2::3', '::1:', '1:2:3:4::5:6:7:8'],
  ),
  format('uri', ['https://a.no/b?c'], ['a.no', 'https://a b']),
  format('uuid', [crypto.randomUUID()], [`${crypto.randomUUID()}0`]),
  format('currency', ['anything'], []),
]

test('every keyword is checked', async (t) => {
  const judge = await openJudge(t)
  for (const [schema, good, bad] of KEYWORDS) {
    for (const value of [...good, ...bad]) {
      const { ok, kind } = await judge(schema, json({ value }))
      const expected = good.includes(value) ? value : 'output'
      assert.deepEqual(ok?.output ?? kind, expected, `${json(value)} and ${json(schema)}`)
    }
  }
  assert.equal((await judge({ uniqueItems: true }, '[[1],[1.0]]')).kind, 'output')
})

test('a value that fits no form of a union is told what each lacks', async (t) => {
  const judge = await openJudge(t)
  const form = (kind) => z.object({ kind: z.literal(kind), size: z.int() })
  const schema = z.toJSONSchema(z.array(z.discriminatedUnion('kind', [form('a'), form('b')])))
  const { error } = await judge(schema, '[{"kind":"b","size":"big"}]')
  assert.match(error, /0\.kind: must be "a"; or 0\.size: must be of type "integer"/)
  const many = Array(20_000).fill({ kind: 'b', size: 1 })
  assert.equal((await judge(schema, json(many))).ok.output.length, many.length)
})

/** Checks each text against each pattern in one turn, with JavaScript's verdict as the schema. */
async function compareWithJavaScript(judge, patterns, texts) {
  for (const pattern of patterns) {
    // By itself, V8 also tries an empty match in the middle of a surrogate pair.
    const matches = (text) => new RegExp(`^[^]*?(?:${pattern})`, 'u').test(text)
    const schema = {
      type: 'object',
      properties: { yes: { items: { pattern } }, no: { items: { not: { pattern } } } },
    }
    const value = { yes: texts.filter(matches), no: texts.filter((text) => !matches(text)) }
    const { error } = await judge(schema, json(value))
    assert.equal(error, undefined, `${pattern} on ${json(value)}`)
  }
}

test('patterns mean what they mean in JavaScript', async (t) => {
  let seed = 1
  const pick = (list) => {
    seed = (seed * 48271) % 2147483647
    return list[seed % list.length]
  }
  const several = (make) => Array.from({ length: pick([0, 1, 2, 2, 3, 4]) }, make).join('')
  const sets = String.raw`a b é 😀 . \d \W \s \n \. \x61 \u00e9 \u{1F600} \ud83d\ude00 [a-c] [^a\d] [\w-] [--a] [^] [\b]`
  const times = ['', '', '', '*', '+', '?', '*?', '{2}', '{0,2}', '{2,}', '{0}']
  const group = (opening, depth) => `${opening}${choices(depth - 1)})`
  const term = (depth) =>
    pick([
      () => pick(sets.split(' ')) + pick(times),
      () => pick(sets.split(' ')) + pick(times),
      () => pick(['^', '$', '\\b']),
      () => (depth ? group(pick(['(', '(?:', `(?<n${seed}>`]), depth) + pick(times) : 'a'),
      () => (depth ? group(pick(['(?=', '(?!', '(?<=', '(?<!']), depth) : 'b'),
    ])()
  const choices = (depth) =>
    several(() => term(depth)) + pick([() => '', () => `|${term(depth)}`])()
  const texts = Array.from({ length: 60 }, () => several(() => pick([...'aab1é😀 \n.-'])))
  const patterns = Array.from({ length: 150 }, () =>
    pick(['^(%)$', '%']).replace('%', () => choices(2)),
  )
  await compareWithJavaScript(await openJudge(t), patterns, texts)
})

test("Zod's own patterns are checked, on long text too", async (t) => {
  const { iso } = z
  const schemas = [z.email(), z.uuid(), z.ipv6(), z.base64(), z.e164(), z.hostname(), z.ulid()]
  const patterns = [
    ...schemas,
    iso.datetime(),
    iso.date(),
    iso.duration(),
    z.string().includes('a.'),
  ]
  const texts = [
    'a@b.no',
    'a..b@c.no',
    crypto.randomUUID(),
    '::1',
    '+4712345678',
    '2024-02-29',
    'P1D',
  ]
  await compareWithJavaScript(
    await openJudge(t),
    patterns.map((schema) => z.toJSONSchema(schema).pattern),
    [...texts, '2024-02-29T10:00:00Z', 'QUJD'.repeat(5000)],
  )
})

test('a pattern that would make JavaScript backtrack for ever is answered', async (t) => {
  const judge = await openJudge(t)
  const report = await judge({ pattern: '^(a+)+$' }, json(`${'a'.repeat(100)}b`))
  assert.match(report.error, /must match/)
})

test('what is no JSON Schema, or cannot be checked, is refused by name', async (t) => {
  const session = await openRoute(t, 'claude', [])
  for (const [schema, fault] of [
    ['object', /must be an object/],
    [{ name: 'string' }, /`name` is not a keyword/],
    [{ type: 'text' }, /`type` must be one or more of/],
    [{ properties: { a: 'string' } }, /`properties.a` must be a schema/],
    [{ items: { anyOf: [{ minlength: 1 }] } }, /`items.anyOf.minlength` is not a keyword/],
    [{ properties: { a: { required: true } } }, /`properties.a.required` must be a list of names/],
    [{ minimum: '1' }, /`minimum` must be a number/],
    [{ enum: [] }, /`enum` must be a list/],
    [{ $ref: 'https://x.test/a.json' }, /`\$ref` must be the path/],
    [{ unevaluatedProperties: false }, /`unevaluatedProperties`/],
    [{ patternProperties: { '(': {} } }, /must be a regular expression/],
    ...['\\p{L}', '(a)\\1', '[a', 'a)', '*', 'a{2,1}', '(?i)a', '\\'].map((pattern) => [
      { pattern },
      /`pattern` must be a regular expression/,
    ]),
  ]) {
    const message = new RegExp(`\`output\` .*${fault.source}`)
    await assert.rejects(submitTyped(session, schema), { kind: 'invalid', message }, json(schema))
  }
  await submitTyped(session, { title: 'A', 'x-unit': 'kg', properties: { type: { default: {} } } })
})
