import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  assertEachSameAsV8,
  assertSameAsV8,
  draw,
  failure,
  REFUSAL,
  result,
  run,
} from './differential.mjs'

test('money, a day in a time zone and a sort of names are as in V8', async () => {
  const answers = await result(`return [
    (1589.59).toLocaleString('en-US', { style: 'currency', currency: 'USD' }),
    (1234567.891).toLocaleString(),
    new Date('2026-03-01T02:00Z').toLocaleDateString('en-US', { timeZone: 'America/New_York', weekday: 'long' }),
    new Date('2026-03-01T02:00Z').toLocaleString(),
    ['Bob', 'Zoe', 'alice'].sort((a, b) => a.localeCompare(b)).join(),
  ]`)
  assert.deepEqual(answers, [
    '$1,589.59',
    '1,234,567.891',
    'Saturday',
    '3/1/2026, 2:00:00 AM',
    'alice,Bob,Zoe',
  ])
  assert.equal(await result('return Intl.DateTimeFormat().resolvedOptions().timeZone'), 'UTC')
})

test('what is missing fails the script by name, even if it is caught', async () => {
  const missing = {
    '(1.5).toLocaleString("de-DE")': /locale "de-DE"/,
    '[1.5].toLocaleString(["fr", "en"])': /locale "fr"/,
    'new Float64Array(1).toLocaleString("fr")': /locale "fr"/,
    '10n.toLocaleString("en-IN")': /locale "en-IN"/,
    'new Date().toLocaleDateString("en-GB")': /locale "en-GB"/,
    'new Date().toLocaleDateString("en-US-u-ca-hebrew")': /locale "en-US-u-ca-hebrew"/,
    'new Date().toLocaleString("en", { calendar: "hebrew" })': /calendar: "hebrew"/,
    'new Date().toLocaleString("en", { timeZone: "Asia/Tehran" })': /"Asia\/Tehran"/,
    'new Date(0).toLocaleString("en", { timeZone: "Europe/Paris" })': /Paris before 1996/,
    '"i".toLocaleUpperCase("tr")': /locale "tr"/,
    '"ä".localeCompare("z", "sv")': /locale "sv"/,
    '"東".localeCompare("京")': /U\+6771/,
    'new Intl.Segmenter().segment("a")': /Intl\.Segmenter/,
    'new Intl.DisplayNames(["en"], { type: "region" })': /Intl\.DisplayNames/,
    'new Intl.NumberFormat().formatRange(1, 2)': /formatRange/,
  }
  for (const [code, name] of Object.entries(missing)) {
    const error = await failure(`\ntry { ${code} } catch {}\nreturn 'done'`)
    assert.match(error, name)
    assert.match(error, REFUSAL)
    assert.match(error, /\(line 2\)$/)
  }
})

const drawNumber = ({ random, below, pick }) =>
  pick([
    () => pick([0, -0, 1, -1, 0.5, 1.005, 999.9995, 999_999, 99_950, 1e21, 5e-324, NaN, Infinity]),
    () => below(2000) / pick([1, 8, 10, 100, 1000, -1000]),
    () => (random() - 0.3) * 10 ** (below(24) - 7),
    () => BigInt(below(2000) - 500) ** BigInt(below(9)),
  ])()

const NUMBER_OPTIONS = {
  minimumFractionDigits: [0, 1, 2, 4, 101],
  maximumFractionDigits: [0, 1, 2, 3, 20],
  minimumIntegerDigits: [1, 2, 6],
  minimumSignificantDigits: [1, 3],
  maximumSignificantDigits: [1, 2, 4, 21],
  useGrouping: [true, false, 'min2', 'always', 'auto', 'false', 0],
  signDisplay: ['auto', 'never', 'always', 'exceptZero', 'negative', 'plus'],
  notation: ['compact', 'compact', 'standard', 'scientific', 'engineering'],
  compactDisplay: ['short', 'long'],
  trailingZeroDisplay: ['stripIfInteger'],
  roundingMode: 'ceil floor expand trunc halfCeil halfFloor halfTrunc halfEven'.split(' '),
}

function formatNumber(number, options) {
  const format = new Intl.NumberFormat('en-US', options)
  return [
    number.toLocaleString('en-US', options),
    [number, `${number}`].map(format.format),
    format.formatToParts(number),
    // V8 misreports these three in some combinations, though it obeys them.
    { ...format.resolvedOptions(), roundingPriority: 0, trailingZeroDisplay: 0, currencySign: 0 },
  ]
}

test('numbers', () => {
  const styles = [
    {},
    { style: 'percent' },
    ...['USD', 'eur', 'JPY', 'CHF', 'KWD', 'CAD'].map((currency) => ({
      style: 'currency',
      currency,
    })),
  ]
  const inputs = draw(800, (ways) => [
    drawNumber(ways),
    { ...ways.pick(styles), ...ways.options(0.15, NUMBER_OPTIONS) },
  ])
  return assertSameAsV8(formatNumber, inputs)
})

test('currencies, units and rarer options', () => {
  const inputs = draw(500, (ways) => [
    drawNumber(ways),
    {
      style: ways.pick(['currency', 'unit']),
      currency: ways.pick(Intl.supportedValuesOf('currency')),
      unit: ways.pick(Intl.supportedValuesOf('unit')),
      ...ways.options(0.1, NUMBER_OPTIONS),
      ...ways.options(0.4, {
        currencyDisplay: ['code', 'narrowSymbol', 'symbol', 'name'],
        currencySign: ['accounting'],
        unitDisplay: ['long', 'narrow'],
      }),
      ...ways.options(0.02, { roundingIncrement: [5], roundingPriority: ['lessPrecision'] }),
    },
  ])
  return assertSameAsV8(formatNumber, inputs, { mayRefuse: 0.5 })
})

test('every currency code', () => {
  const letters = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ']
  const startingWith = (first, letters) =>
    letters.flatMap((second) =>
      letters.map((third) =>
        (1.5).toLocaleString('en', { style: 'currency', currency: first + second + third }),
      ),
    )
  return assertSameAsV8(
    startingWith,
    letters.map((first) => [first, letters]),
  )
})

function formatDate(time, options) {
  const date = new Date(time)
  const attempt = (method) => {
    try {
      return date[method]('en-US', options)
    } catch (error) {
      return error.name
    }
  }
  const format = new Intl.DateTimeFormat('en-US', options)
  return [
    ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString'].map(attempt),
    format.format(date),
    format.formatToParts(time),
    format.resolvedOptions(),
  ]
}

const DIGITS = ['numeric', '2-digit']
const CLOCKS = { hour12: [true, false], hourCycle: ['h11', 'h12', 'h23', 'h24'] }
const drawTime = ({ random, below, pick }) =>
  pick([
    () =>
      Date.UTC(2023 + below(9), below(12), below(31), pick([0, 12, below(24)]), below(60), 7, 45),
    () => Math.floor((random() - 0.5) * 10 ** (10 + below(7))),
  ])()

test('dates by their fields', () => {
  const inputs = draw(800, (ways) => [
    drawTime(ways),
    {
      ...ways.options(ways.pick([0, 0.3, 0.9]), {
        weekday: ['narrow', 'short', 'long'],
        year: DIGITS,
        month: [...DIGITS, 'narrow', 'short', 'long'],
        day: DIGITS,
      }),
      ...ways.options(ways.pick([0, 0.3, 0.9]), { hour: DIGITS, minute: DIGITS, second: DIGITS }),
      ...ways.options(0.15, {
        ...CLOCKS,
        fractionalSecondDigits: [1, 2, 3],
        timeZoneName: ['short', 'long', 'shortOffset', 'longOffset'],
        timeZone: ['utc', '+05:30', '-08:00', '+00:00'],
      }),
    },
  ])
  return assertSameAsV8(formatDate, inputs, { mayRefuse: 0.4 })
})

test('dates by their styles', () => {
  const styles = ['full', 'long', 'medium', 'short']
  const inputs = draw(200, (ways) => [
    drawTime(ways),
    {
      ...ways.options(0.8, { dateStyle: styles, timeStyle: styles }),
      ...ways.options(0.2, CLOCKS),
      ...ways.options(0.05, { weekday: ['long'], timeZoneName: ['short'] }),
    },
  ])
  return assertSameAsV8(formatDate, inputs)
})

test('each time zone is right around its changes, or refused', async () => {
  const known = []
  const names = [...Intl.supportedValuesOf('timeZone'), 'Asia/Kolkata', 'Europe/Kyiv', 'US/Pacific']
  await assertSameAsV8(
    (timeZone) => Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone,
    names.map((name) => [name]),
    { mayRefuse: 0.9 },
  )
  for (const timeZone of names) {
    const { status } = await run(`Intl.DateTimeFormat('en', input)`, { input: { timeZone } })
    if (status === 'done') known.push(timeZone)
  }
  assert.ok(known.length > 50)

  // The clocks change on the hour or half hour, around a Sunday.
  const aroundSunday = (timeZone, timeZoneName, year, month, week) => {
    const sunday = 7 * week - new Date(Date.UTC(year, month)).getUTCDay()
    const options = { timeZone, timeZoneName, day: 'numeric', hour: 'numeric', minute: 'numeric' }
    const { format } = new Intl.DateTimeFormat('en', options)
    return Array.from({ length: 56 }, (_, half) =>
      format(Date.UTC(year, month, sunday + 1, -12, 30 * half)),
    )
  }
  const inputs = draw(300, ({ pick, below }) => [
    pick(known),
    pick(['short', 'short', 'long', 'longOffset']),
    pick([1969 + below(70), 2020 + below(10)]),
    ...pick([
      [2, 2],
      [2, 4],
      [3, 1],
      [8, 4],
      [9, 1],
      [9, 4],
      [10, 1],
      [below(12), below(5)],
    ]),
  ])
  await assertSameAsV8(aroundSunday, inputs, { mayRefuse: 0.5 })
})

const COLLATOR_OPTIONS = {
  numeric: [true],
  sensitivity: ['base', 'accent', 'case', 'variant'],
  caseFirst: ['upper', 'lower', 'false'],
  ignorePunctuation: [true],
}

function compareAll(texts, options) {
  const { compare } = new Intl.Collator('en', options)
  return texts.map(
    (a) => texts.map((b) => 1 + compare(a, b)).join('') + a.localeCompare(texts[0], 'en', options),
  )
}

/** Texts that differ little, so that every level decides some. */
const drawTexts = (pieces) => (ways) => {
  const few = Array.from({ length: 4 }, () => ways.pick(pieces))
  const forms = few.flatMap((piece) => [piece, piece.toUpperCase(), piece.normalize('NFKD')[0]])
  return [ways.list(8, () => ways.text(4, forms)), ways.options(0.3, COLLATOR_OPTIONS)]
}

const range = (first, last) =>
  Array.from({ length: last - first + 1 }, (_, index) => String.fromCodePoint(first + index))

test('the order of Latin, Greek and Russian text', () => {
  const pieces = [
    ...range(0, 0x7f),
    ...range(0xc0, 0x125),
    ...range(0x1ea0, 0x1ebf),
    ...'0019 aeos-łœšžığőﬁ‘’“”–—…€£²™ºµ\u00a0\u00adαάςσωеёжяй',
    ...['007', '10', 'ss', 'ae', 'oe'],
  ]
  return assertSameAsV8(compareAll, draw(600, drawTexts(pieces)))
})

test('other text is in the order of V8, or refused', () => {
  const pieces = ({ pick, below }) =>
    pick([
      () => pick([...'aAlи1 ·東京が한글😀👍❤אبकกเ\u0301\u0306\ufe0f']),
      () => String.fromCodePoint(below(0x500)),
      () => String.fromCodePoint(pick([0x2000, 0x2600, 0x3000, 0x1f300, 0xf800]) + below(0x700)),
      () => String.fromCodePoint(below(0x10000)),
    ])()
  const inputs = draw(1500, (ways) => {
    const few = [pieces(ways), pieces(ways), pieces(ways)]
    return [ways.text(3, few), ways.text(3, few), ways.options(0.2, COLLATOR_OPTIONS)]
  })
  const compare = (a, b, options) => a.localeCompare(b, 'en', options)
  return assertSameAsV8(compare, inputs, { mayRefuse: 0.6 })
})

test('a name in any script sorts among Latin ones', () =>
  assertEachSameAsV8([
    () =>
      ['王伟', 'Zoe', 'Иван', '😀 Al', 'émile', '김', 'Émile', 'דן'].sort(
        new Intl.Collator('en').compare,
      ),
    () => ['de', 'fr-FR', 'en-GB', 'pt-BR'].map((locale) => 'ä'.localeCompare('z', locale)),
  ]))

test('plurals, lists and relative times', async () => {
  const widths = ['long', 'short', 'narrow']
  const amounts = [0, -0, 1, -1, 2, 3, 11, 12, 21, 102, 113, -1.5, 1.004, 0.9996, 1234.5675, NaN]
  const units = ['second', 'minutes', 'hour', 'day', 'weeks', 'month', 'quarter', 'year', 'eon']
  await assertSameAsV8(
    (amount, options) => new Intl.PluralRules('en', options).select(amount),
    draw(100, ({ pick, options }) => [
      pick(amounts),
      options(0.4, { type: ['ordinal'], minimumFractionDigits: [0, 1] }),
    ]),
  )
  await assertSameAsV8(
    (items, options) => {
      const format = new Intl.ListFormat('en', options)
      return [format.format(items), format.formatToParts(new Set(items))]
    },
    draw(100, ({ list, pick, options }) => [
      list(4, () => pick(['a', 'b', 'é', 'd e'])),
      options(0.7, { type: ['disjunction', 'unit'], style: widths }),
    ]),
  )
  await assertSameAsV8(
    (amount, unit, options) => new Intl.RelativeTimeFormat('en', options).format(amount, unit),
    draw(300, ({ pick, options }) => [
      pick(amounts),
      pick(units),
      options(0.6, { numeric: ['auto'], style: widths }),
    ]),
  )
})

test('arrays, case, subclasses and bad arguments', () =>
  assertEachSameAsV8([
    () =>
      [1234.5, null, [2000n], 'a'].toLocaleString('en-US', { style: 'currency', currency: 'USD' }),
    () => new Float64Array([1234.5, 2]).toLocaleString('en', { minimumFractionDigits: 2 }),
    () => [new Date(0)].toLocaleString('en', { dateStyle: 'long' }),
    () => [
      'straße'.toLocaleUpperCase(),
      'İI'.toLocaleLowerCase('en-US'),
      'é'.toLocaleUpperCase('fr'),
    ],
    () => new Date(Number.NaN).toLocaleDateString('en'),
    () => new Intl.DateTimeFormat('en').format(Number.NaN),
    () =>
      ['12345678901234567890.125', ' 1e3 ', '0x10', '', 'x', null].map(
        Intl.NumberFormat('en').format,
      ),
    () => (1).toLocaleString('en', { style: 'currency' }),
    () => (1).toLocaleString('en', { style: 'currency', currency: '$' }),
    () => (1).toLocaleString('en', null),
    () => (1).toLocaleString(null),
    () => Number.prototype.toLocaleString.call('1'),
    () => String.prototype.localeCompare.call(null, 'a'),
    () => 'undefined'.localeCompare(),
    () => new (class extends Intl.NumberFormat {})('en') instanceof Intl.NumberFormat,
  ]))
