// Seeded values of every kind that can cross the sandbox's boundary, made as source text.

const SCALARS = `undefined null true false 0 -0 NaN Infinity -Infinity 2147483647 2147483648
  -2147483648 -2147483649 5e-324 1.7976931348623157e308 0n -1n 2147483648n`.split(/\s+/)
const UNITS = [0, 10, 34, 92, 97, 98, 0x7f, 0x80, 0xff, 0x100, 0x2028, 0xd83d, 0xde00, 0xfeff]
const KEYS = ['a', 'b', 'id', '', '0', '7', '4294967295', '__proto__', 'constructor', '名', 'é']
const LENGTHS = [0, 1, 2, 3, 12, 13, 31, 95, 96, 127, 128, 300]

export function randomValue(seed) {
  let state = Math.imul(seed, 0x9e3779b9) | 1
  function below(limit) {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 0) % limit
  }
  const pick = (list) => list[below(list.length)]
  const several = (make, count = below(6)) => Array.from({ length: count }, make)

  function string() {
    const alphabet = UNITS.slice(0, 1 + below(UNITS.length))
    return JSON.stringify(String.fromCharCode(...several(() => pick(alphabet), pick(LENGTHS))))
  }

  const leaves = [
    () => pick(SCALARS),
    () => `${below(2e9) - 1e9}`,
    () => `${below(2e9) / 1024 - 1e6}`,
    () => `${pick(['', '-'])}1${several(() => below(1e9)).join('')}n`,
    string,
    string,
    () => `new Date(${below(4e9) * 1000 - 1e12})`,
    () => pick(['/a+/gi', '/[/]\\//', '/(?<n>字)/dsuy', 'new RegExp("")']),
    () => `new Uint8Array([${several(() => below(256))}])`,
  ]

  function any(depth) {
    if (depth === 0 || below(5) === 0) return pick(leaves)()
    const part = () => any(depth - 1)
    // Computed keys, so that `__proto__` is a key like any other.
    const object = (keys) => `{${keys.map((key) => `[${JSON.stringify(key)}]: ${part()}`)}}`
    const keys = several(() => pick(KEYS))
    return pick([
      () => `[${several(part)}]`,
      () => `[${several(() => `${below(2) ? part() : ''},`).join('')}]`,
      () => `[${several(() => object(keys))}]`,
      () => `(${object(keys)})`,
      () => `Object.setPrototypeOf(${object(keys)}, null)`,
      () => `new Map([${several(() => `[${part()}, ${part()}]`)}])`,
      () => `new Set([${several(part)}])`,
      () =>
        `new ${pick(['Error', 'TypeError'])}(${string()}, ${below(2) ? `{cause: ${part()}}` : '{}'})`,
      () => `Object.assign(new RangeError('no'), {code: ${part()}})`,
    ])()
  }

  const source = any(3)
  return { source, value: new Function(`return ${source}`)() }
}
