// Each shortcut of sandbox/engine, and the cases that it must leave to QuickJS.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runInNewContext } from 'node:vm'
import { createRunner } from './plans.mjs'

const { result } = await createRunner()

/** `plan` is run from its source, in a fresh realm on each side, and gives a list. */
async function assertAsInV8(plan) {
  const expected = structuredClone(runInNewContext(`(${plan})()`))
  assert.ok(expected.length > 0)
  assert.deepEqual(await result(`return (${plan})()`), expected)
}

test('arithmetic on integers, fractions and other values', () =>
  assertAsInV8(() => {
    const edges = [2 ** 31 - 1, -(2 ** 31), 2 ** 53, Infinity, Number.NaN]
    const values = [0, -0, 1, -3, 0.5, -2.25, ...edges, '7', '', null, undefined, true, [2]]
    const stepped = values.flatMap((value) => {
      let [up, down] = [value, value]
      return [up++, up, down--, down]
    })
    const combined = values.flatMap((a) =>
      values.map((b) => [a + b, a - b, a * b, a / b, a % b, a < b, a <= b, a > b, a >= b]),
    )
    return [stepped, combined]
  }))

test('numbers in text, JSON and source', () =>
  assertAsInV8(() => {
    const texts = '0 7 007 -7 +7 999999999 1000000000 4294967297 12e2 12. 1.5 12n 1_0 12px 0x1f 7é'
    const read = [...texts.split(' '), ' 12 ', '1 2', ''].map((text) => [
      Number(text),
      Number.parseFloat(text),
      [undefined, 2, 10, 16].map((radix) => Number.parseInt(text, radix)),
    ])
    return [read, JSON.parse('[1,23e1,4.5,-6,1234567890]'), BigInt('12'), 12n, 1_2, 0o17, 12e1]
  }))

test('loops over arrays that change, have holes or have another iterator', () =>
  assertAsInV8(() => {
    function walk(iterable, visit) {
      const seen = []
      for (const item of iterable) visit?.(iterable, seen.push(item))
      return seen.length > 0 ? seen : [...iterable]
    }
    const sparse = Object.assign([1], { 3: 4 })
    const [a, b, c = 'none'] = [1, 2]
    const walks = [
      walk([1, 2], (array, count) => count < 4 && array.push(count)),
      walk([1, 2, 3, 4], (array) => array.pop()),
      walk([1, 2, 3], (array) => delete array[1]),
      ...[sparse, [5, 6].keys(), [5, 6].entries(), Uint8Array.of(7)].map((of) => walk(of, Object)),
    ]
    let left = 2
    Object.getPrototypeOf([].values()).next = () => ({ done: left-- <= 0, value: 'own' })
    return [a, b, c, walks, walk([1, 2, 3], Object)]
  }))

test('replacing the matches of a regular expression', () =>
  assertAsInV8(() => {
    const texts = ['', 'a1 b22  c', 'é名😀 a😀', `${'a b'.repeat(200)}${'1 '.repeat(300)}`]
    const patterns = ['', 'x', '^', '$', '\\s*', '.', '(\\w)(\\d+)?', '(?<=a)(?<n>\\d)', 'A|(😀)']
    const describe = (...given) => given.map((part) => JSON.stringify(part)?.slice(0, 9))
    const replacements = ['', describe, '名[$2$1$3$01$10]', "$$$&$'$", '$<n>$`']
    return texts.flatMap((text, index) =>
      patterns.flatMap((pattern) =>
        ['', 'g', 'giu', 'y', 'gy'].map((flags) =>
          replacements.slice(0, index < 3 ? 5 : 3).map((replacement) => {
            const regexp = Object.assign(new RegExp(pattern, flags), { lastIndex: 1 })
            return [text.replace(regexp, replacement), regexp.lastIndex]
          }),
        ),
      ),
    )
  }))

test('splitting at the matches of a regular expression', () =>
  assertAsInV8(() => {
    const texts = ['', ' ', ' a1 b22  c ', 'é名😀 a😀\n', `${'a b'.repeat(200)}${'1 '.repeat(300)}`]
    const patterns = ['', 'x', '^', '$', '\\s*', '\\s+', '.', '(\\w)(\\d+)?', '(?<=a)', '(?=b)|A']
    const split = texts.flatMap((text) =>
      patterns.flatMap((pattern) =>
        ['', 'gimu', 'y'].map((flags) => {
          const regexp = Object.assign(new RegExp(pattern, flags), { lastIndex: 1 })
          return [text.split(regexp).join('|'), text.split(regexp, 2), regexp.lastIndex]
        }),
      ),
    )
    const groups = 'a1b'.split(/(\d)(x)?/)
    const value = class {
      exec = () => null
    }
    Object.defineProperty(RegExp, Symbol.species, { value })
    return [split, groups, 'a b'.split(/ /)]
  }))

test('replacing with a regular expression that has been tampered with', () =>
  assertAsInV8(() => {
    const attempt = (regexp, replacer = 'b') => {
      try {
        return 'aa'.replace(regexp, replacer)
      } catch (error) {
        return error.name
      }
    }
    class Never extends RegExp {
      exec() {
        return null
      }
    }
    const own = [new Never('a'), Object.assign(/a/, { exec: () => null }), Object.freeze(/a/g)]
    const shared = /a/g
    const outcomes = [
      ...own.map((regexp) => attempt(regexp)),
      attempt(shared, () => [shared.lastIndex, shared.test('a'), shared.compile('b')]),
      attempt(/a/g, () => Symbol('no text')),
      attempt(/a/g, BigInt),
    ]
    RegExp.prototype.exec = () => null
    return [...outcomes, attempt(/a/)]
  }))

test('splitting reads every flag, and Symbol.match, from the prototype', () =>
  assertAsInV8(() => {
    const keys = ['ignoreCase', 'multiline', 'dotAll', 'sticky', 'hasIndices', Symbol.match]
    return keys.map((key) => {
      const builtin = Object.getOwnPropertyDescriptor(RegExp.prototype, key)
      let reads = 0
      Object.defineProperty(RegExp.prototype, key, { get: () => ++reads })
      const pieces = '1a2A3\n4'.split(/a|^4|3./)
      Object.defineProperty(RegExp.prototype, key, builtin)
      return [pieces, reads]
    })
  }))

test('the spaces in a megabyte of text are replaced within the default memory', async () => {
  for (const replacer of ["' '", "() => ' '"]) {
    const code = `return 'some  words '.repeat(90000).replace(/\\s+/g, ${replacer}).length`
    assert.equal(await result(code), 990_000)
  }
})
