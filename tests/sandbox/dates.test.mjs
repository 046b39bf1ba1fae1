// Date.parse on text as it comes in real data, and on its pieces in any order.
import { test } from 'node:test'
import { assertSameAsV8, draw } from './differential.mjs'

const parse = (texts) => texts.map((text) => `${text} ${Date.parse(text)} ${+new Date(text)}`)

/** Compares batches of texts, so that thousands take a moment. */
function assertParsedAlike(count, make) {
  const batches = draw(count / 100, (ways) => [Array.from({ length: 100 }, () => make(ways))])
  return assertSameAsV8(parse, batches)
}

const FIELDS = {
  Y: ['2024', '1999', '2100', '0000', '0001', '0099', '24', '49', '50', '00', '+012024', '-000001'],
  M: ['01', '02', '03', '12', '3', '00', '13'],
  D: ['01', '05', '10', '29', '30', '31', '5', '00', '32'],
  N: ['Jan', 'feb', 'March', 'MAR', 'Sept.', 'December', 'mai', 'Okt', 'März', 'enero'],
  W: ['Mon', 'Tue,', 'Sunday,', 'Sat', 'Updated', 'Due:', 'TBD', 'mar.', 'Woche'],
  h: ['00', '02', '2', '12', '14', '23', '24', '25'],
  m: ['00', '00', '05', '30', '59', '60'],
  f: ['', '', '.0', '.5', '.123', ',123', '.000400', '.123456789', '.0123456789'],
  A: [' AM', ' pm', 'PM', '\u202fPM', ' p.m.'],
  Z: [
    ...['', '', 'Z', 'z', '+00', '+00:00', '-0800', '+05:30', ' +0200', ' -07:00', '+24:00'],
    ...[' UTC', ' GMT', ' GMT+2', ' UTC-05:00', ' EST', ' PDT', ' CET', ' BST', ' PT', '\r\n'],
    ...[' GMT+0100 (Central European Time)', ' +0000 UTC', '+01:00[Europe/Paris]', ' Asia/Tokyo'],
  ],
  Q: ['Q3', 'H2', 'W12', 'FY', 'INV-', 'v1.2', 'Week 5', 'N/A', '#', ''],
}
const DATES = [
  ...['Y-M-D', 'Y-M-D', 'Y-M-D', 'Y-M', 'Y', 'YMD', 'Y/M/D', 'Y.M.D', 'M/D/Y', 'D/M/Y', 'D.M.Y'],
  ...[
    'M-D-Y',
    'M/Y',
    'N D, Y',
    'N Dth, Y',
    'D N Y',
    'D-N-Y',
    'DNY',
    'N-Y',
    'N Y',
    'N D',
    'W D N Y',
  ],
  ...['W N D Y', 'Y年M月D日', 'Q Y', 'QY', 'Y-Q', ' Y-M-D', '\ufeffY-M-D'],
]
const TIMES = [
  '',
  '',
  'Z',
  'Th:m:mfZ',
  'Th:mZ',
  'Th',
  ' h:m:mfZ',
  ', h:m:mAZ',
  ' h:mAZ',
  ' hA',
  ' at h:m',
  ' h.m',
  ':h:m:mZ',
]

test('dates in real data are read as V8 reads them', async () => {
  await assertSameAsV8(parse, [[['Q3 2024', 'H2 2024', 'W12 2024', '0000-00-00 00:00:00', '']]])
  await assertParsedAlike(20_000, ({ pick }) =>
    (pick(DATES) + pick(TIMES)).replace(/(?<!t)h|[^h]/g, (mark) => pick(FIELDS[mark] ?? [mark])),
  )
})

test('so is any other text', async () => {
  const pieces = [
    ...'   --++::..//,()TtZ_\0\t\u00a0\u2028\u2212é',
    '-000000',
    '275760',
    '9876543210',
  ]
  await assertParsedAlike(20_000, ({ pick, list }) =>
    list(9, () => pick(pick([pieces, pieces, pieces, pick(Object.values(FIELDS)), FIELDS.D]))).join(
      '',
    ),
  )
})
