import assert from 'node:assert/strict'
import { test } from 'node:test'
import { assertEachSameAsV8, assertSameAsV8, draw, result } from './differential.mjs'

const SCHEMES = [
  'http:',
  'https://',
  'https://',
  'HTTP://',
  'file:',
  'file://',
  'ws:/',
  'git://',
  'x:',
  'blob:https://',
  '',
  '',
]
const HOSTS = [
  ...['example.com', 'EXAMPLE.com.', 'localhost', 'a', '', 'münchen.de', 'ПРИМЕР.рф', '例え.jp'],
  ...[
    'xn--mnchen-3ya.de',
    'xn--a',
    '1.2.3.4',
    '0x7f.1',
    '010.0.0.256',
    '4294967296',
    'a.09',
    '%41b',
  ],
  ...[
    '[::1]',
    '[1:0:0:2:0:0:0:3]',
    '[::ffff:1.2.3.4]',
    '[1::2::3]',
    '[1:2:3:4:5:6:7::]',
    'u:p@h',
    'h:80',
    'h:443',
    'h:65536',
  ],
]
const PIECES = [
  ...'////\\\\..::??##@ %|^`{}[]\'"<>&=+;aB1é😀\t\n\0',
  '..',
  '%2e',
  '%2E.',
  '%zz',
  'c:',
  'C|',
  '\ud800',
  '8080',
]

const drawUrl = ({ pick, text }) =>
  text(1, [' ', '', '', '']) + pick(SCHEMES) + pick(HOSTS) + pick(['', '/', '/']) + text(6, PIECES)

const PARTS =
  'href origin protocol username password host hostname port pathname search hash'.split(' ')

test('URL parses', () => {
  const parse = (parts, text, base) => {
    const url = new URL(text, base)
    return [parts.map((part) => url[part]), [...url.searchParams], JSON.stringify(url)]
  }
  const bases = [
    undefined,
    undefined,
    'https://u@h:1/a/b?q#f',
    'file:///C:/a/b',
    'file://h/a',
    'git://h/a/b',
    'x:/a',
    'x:a?q',
    'bad',
  ]
  const inputs = draw(2000, (ways) => [
    PARTS,
    ways.pick([drawUrl(ways), drawUrl(ways), ways.text(5, PIECES)]),
    ways.pick(bases),
  ])
  return assertSameAsV8(parse, inputs, { mayRefuse: 0.02 })
})

test('URL reads addresses', () => {
  const inputs = draw(500, ({ pick, text }) => [
    pick([
      `[${text(12, ['1:', '0:', '0:', ':', 'fF', '::', '1.2.3.4', '0', '00000'])}]`,
      text(7, ['1.', '.', '0', '0x', '255', '256', '9', 'f', '65536']),
      text(6, [...'aZ-.1üßÉłжЖλ日本한ー']),
    ]),
  ])
  return assertSameAsV8((host) => new URL(`http://${host}/`).host, inputs)
})

test('URL changes', () => {
  const change = (href, part, value) => {
    const url = new URL(href)
    const params = url.searchParams
    url[part] = value
    return [url.href, url.host, params.toString()]
  }
  const urls = [
    'https://u:p@h:80/a/b?q=1#f',
    'http://h/',
    'file:///a',
    'file://h/a',
    'git://h/a',
    'x:/a',
    'mailto:a@b?q',
  ]
  const inputs = draw(1000, (ways) => [
    ways.pick(urls),
    ways.pick(PARTS.filter((part) => part !== 'origin')),
    ways.pick([
      ways.pick(HOSTS),
      ways.pick(SCHEMES),
      ways.text(3, PIECES),
      ways.pick(['443', '80', '8x']),
    ]),
  ])
  return assertSameAsV8(change, inputs, { mayRefuse: 0.02 })
})

test('URLSearchParams', () => {
  const apply = (query, steps) => {
    const url = new URL('https://example.com/')
    url.search = query
    return [url.searchParams, new URLSearchParams(query)].map((params) => [
      steps.map(([method, ...rest]) => params[method](...rest)),
      [[...params], [...params.keys()], [...params.values()], params.size, `${params}`, url.href],
    ])
  }
  const words = ['a', 'b', 'a b', '', 'é', '😀', '\uffff', '\ud800', '&=+%', "~*'()", 1]
  const methods = ['append', 'append', 'set', 'delete', 'get', 'getAll', 'has', 'sort']
  const inputs = draw(400, ({ text, list, pick }) => [
    text(10, [...'ab&&==+?', '%20', '%', '%C3%A9', '%E2%82', '%ff', '%2B', '%EF%BB%BF']),
    list(5, () => [
      pick(methods),
      pick(words),
      ...pick([[], [pick(words)], [pick(words)], [pick(words)]]),
    ]),
  ])
  return assertSameAsV8(apply, inputs)
})

test('btoa and atob', async () => {
  await assertSameAsV8(
    (text) => [btoa(text), atob(btoa(text))],
    draw(200, ({ text }) => [text(7, [...'abcXYZ09 \0\xff\xe9\x80', 'more text', '€'])]),
  )
  await assertSameAsV8(
    (text) => atob(text),
    draw(400, ({ text }) => [text(9, [...'QUJDab09+/ \n']) + text(2, [...'===-A '])]),
  )
})

test('TextEncoder and TextDecoder', async () => {
  await assertSameAsV8(
    (text, room) => {
      const target = new Uint8Array(room)
      const encoder = new TextEncoder()
      return [encoder.encode(text), { ...encoder.encodeInto(text, target) }, target]
    },
    draw(200, ({ text, below }) => [text(6, [...'a\0é€😀', '\ud800', '\udc00']), below(12)]),
  )
  const bytes = [
    [0x41],
    [0xc3, 0xa9],
    [0xf0, 0x9f, 0x98, 0x80],
    [0xe2, 0x82],
    [0xed, 0xa0, 0x80],
    [0xc0],
    [0x80],
    [0xf4, 0x90],
    [0xe0, 0x80],
  ]
  await assertSameAsV8(
    (bytes, cut, options) => {
      const decoder = new TextDecoder('utf-8', options)
      const whole = new Uint8Array(bytes)
      const first = decoder.decode(whole.subarray(0, cut), { stream: true })
      return [first + decoder.decode(whole.subarray(cut)), decoder.decode(whole.buffer)]
    },
    draw(400, ({ list, pick, below, options }) => [
      // Against the standard, Node also drops a BOM that begins the second piece.
      [pick([[], [0xef, 0xbb, 0xbf]]), ...list(5, () => pick(bytes))].flat(),
      below(8),
      options(0.3, { fatal: [true], ignoreBOM: [true] }),
    ]),
  )
})

test('structuredClone', async () => {
  const drawValue = (ways, depth) => {
    const some = () => ways.list(depth, () => drawValue(ways, depth - 1))
    return ways.pick([
      () => ways.pick([undefined, null, -0, Number.NaN, 2n ** 70n, '\ud800', new Date(5), /a/giu]),
      () => new Uint8Array(ways.list(3, () => ways.below(256))),
      some,
      () => new Set(some()),
      () => new Map(some().map((value, index) => [index, value])),
      () => Object.fromEntries(some().map((value) => [ways.pick(['a', '1', '__proto__']), value])),
    ])()
  }
  await assertSameAsV8(
    (value) => structuredClone(value),
    draw(200, (ways) => [drawValue(ways, 4)]),
  )
  await assertEachSameAsV8([
    () => {
      const shared = { n: 1 }
      const value = { a: shared, b: new Map([[shared, new Set([shared])]]) }
      value.self = value
      const copy = structuredClone(value)
      return [copy.self === copy, copy.a !== shared, copy.b.get(copy.a).has(copy.a)]
    },
    () => {
      const buffer = new Uint8Array([1, 2, 3, 4, 5, 6]).buffer
      const [words, view] = structuredClone([
        new Uint16Array(buffer, 2, 1),
        new DataView(buffer, 1),
      ])
      return [[...words], view.getUint8(0), words.buffer === view.buffer, view.buffer !== buffer]
    },
    () => {
      const error = Object.assign(new RangeError('m', { cause: [1] }), { extra: 1 })
      const copy = structuredClone(error)
      return [copy instanceof RangeError, copy.message, copy.cause, copy.extra]
    },
    () =>
      structuredClone(
        new (class {
          a = 1
          get b() {
            return 2
          }
        })(),
      ),
    () => Object.entries(structuredClone(Object.assign(new Array(3), { 1: 'a', key: 'b' }))),
    () =>
      structuredClone([Object(1), Object('a'), Object(2n)]).map((boxed) => [
        typeof boxed,
        boxed.valueOf(),
      ]),
    () => structuredClone({ run() {} }),
    () => structuredClone(Symbol.iterator),
    () => structuredClone(Promise.resolve()),
    () => structuredClone(new WeakMap()),
    () => structuredClone(new URL('https://example.com')),
    () => structuredClone(),
  ])
})

test('the rest of their interfaces', () =>
  assertEachSameAsV8([
    () => [URL.canParse('a'), URL.canParse('a', 'x:/'), URL.parse('a'), URL.parse('x:a').href],
    () => new URL(new URL('https://a/b'), new URL('https://c')).href,
    () => new (class extends URL {})('https://a').constructor === URL,
    () => URL('https://a'),
    () => URL.prototype.toString.call({}),
    () => `${new URLSearchParams({ a: 1, b: [1, 2], c: undefined })}`,
    () => `${new URLSearchParams(new URLSearchParams(new Map([['a', 'b']])))}`,
    () => new URLSearchParams([['a']]),
    () =>
      new URLSearchParams('a=1&b=2')
        .keys()
        .map((key) => key + key)
        .toArray(),
    () => {
      const params = new URLSearchParams('a=1&b=2&c=3')
      const seen = []
      params.forEach((value, name) => {
        seen.push(value)
        params.delete(name)
      })
      return seen
    },
    () =>
      [new URL('x:'), new URLSearchParams(), new TextEncoder()].map((it) => ({}).toString.call(it)),
    () => {
      try {
        return atob('*')
      } catch (error) {
        return [error instanceof DOMException, error instanceof Error, error.code]
      }
    },
    () => `${new DOMException('m', 'AbortError')} ${new DOMException().name}`,
    () => new TextDecoder().decode('text'),
    () => crypto.getRandomValues(new Float32Array(1)),
    () => crypto.getRandomValues(new Uint8Array(65537)),
    () => [typeof performance.now(), performance.now() >= 0],
    async () => {
      const order = []
      queueMicrotask(() => order.push(1))
      order.push(0)
      await null
      return order
    },
  ]))

test('random values differ between calls and between plans', async () => {
  const code = `return [crypto.randomUUID(), crypto.randomUUID()]`
  const ids = [...(await result(code)), ...(await result(code))]
  assert.equal(new Set(ids).size, 4)
  for (const id of ids)
    assert.match(id, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/)

  const bytes = await result(`const all = new Uint8Array(1002)
    crypto.getRandomValues(new Uint16Array(all.buffer, 2, 499))
    return [...all]`)
  assert.deepEqual([...bytes.slice(0, 2), ...bytes.slice(-2)], [0, 0, 0, 0])
  assert.ok(new Set(bytes).size > 200)
})
