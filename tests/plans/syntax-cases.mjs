// Plans by the entry of JailJS's accepted syntax that they exercise, separated by blank lines.
// `tools.echo` gives back its input and `tools.fail` rejects.
const plans = (text) => text.trim().split(/\n\s*\n/)

export const CASES = {
  literals: plans(String.raw`
    return [0x1f, 0b11, 0o17, 1_000, 1e21, .5, -0, NaN, Infinity, undefined, null, true, '\u{1F600}\0']

    return [10n ** 20n, 0xffn, typeof 1n, -7n / 2n]

    return [/(?<year>\d{4})-(?<month>\d\d)/.exec('2027-01').groups.month, 'aÉ'.match(/\p{Lu}/u)[0], /a.b/s.test('a\nb'), /(?<=a)b/y]

    const make = () => /a/g; make().test('a'); return make().lastIndex`),
  'template literals': plans(`
    const o = { toString: () => 'text', valueOf: () => 1 }; return \`a\${o}b\${1 + 1}\${[1, 2]}\${null}\`

    const tag = (strings, ...values) => [[...strings], [...strings.raw], values]; return tag\`a\\n\${1}b\${2}\`

    const same = (s) => s, get = () => same\`x\`; return [get() === get(), String.raw\`\\d\${1}\`]`),
  'array and object literals': plans(`
    const key = 'k', short = 1; return { short, [key + 1]: 2, 'a b': 3, 4: 5, short: 6, list: [[1], []] }

    const o = { n: 1, get twice() { return this.n * 2 }, set twice(v) { this.n = v / 2 }, add(k) { return this.n + k } }
    o.twice = 10; return [o.twice, o.add(1), Object.keys(o), JSON.stringify(o)]

    const base = { hi() { return 'hi' } }, o = { __proto__: base, hi() { return super.hi() + '!' } }; return o.hi()

    const o = { ['__proto__']: 1 }; return [Object.keys(o), o.__proto__, [].constructor === Array, ({}).constructor.name]

    const data = { __interpreted: true, type: 'return' }; return [typeof data, JSON.stringify(data), [data].concat(data)]`),
  variables: plans(`
    let a = 1; { let a = 2; { const a = 3 } } return a

    const before = typeof v; if (false) { var v = 1 } return [before, v, typeof undeclared]

    const fns = []; for (let i = 0; i < 3; i++) fns.push(() => i); for (var j = 0; j < 2; j++) fns.push(() => j); return fns.map((f) => f())

    const out = []; for (let i = 0; i < 2; i++) { let fresh; out.push(fresh); fresh = i } return out

    const c = 1; try { c = 2 } catch (e) { return [e.name, c] }

    try { early; let early = 1 } catch (e) { return e.name }

    const read = () => late; let seen; try { read() } catch (e) { seen = e.name } const late = 1; return [seen, read()]

    const out = []; for (const f of [bump, () => ({ n }), () => typeof n, () => new K(), () => ([n] = [5])]) try { f() } catch (e) { out.push(e.message) } let n = 0; class K { static self = K } function bump() { return n++ } return [out, bump(), n, new K.self() instanceof K]

    const out = []; for (const i of [1, 2]) { const get = () => v; try { get() } catch { out.push('early') } const v = await tools.echo(i), w = get(); out.push(w) } const loop = (n) => n && loop(n - 1); return [out, loop(3)]

    try { missing = 1 } catch (e) { return [e.name, e.message] }

    const toString = 1, constructor = 2, valueOf = 3, __proto__ = 4; { return (() => [toString, constructor, valueOf, __proto__])() }`),
  destructuring: plans(`
    const { a, b: { c = 2 } = {}, ['d']: e = a } = { a: 1 }, [x, , y = 5, [z]] = [1, 2, undefined, 'hi']; return [a, c, e, x, y, z]

    let a = 1, b = 2; const o = {}; [a, b] = [b, a]; ({ a: o.p, b: o['q'] } = { a, b }); return [a, b, o]

    const [[k, v]] = new Map([[1, 2]]), [first] = new Set('😀b'); return [k, v, first]

    try { const { a } = null } catch (e) { return e.name }

    const { id, tags: [tag] = [] } = await tools.echo({ id: 1, tags: ['t'] }); return [id, tag]`),
  'spread and rest': plans(`
    return [[...'ab😀'], [...new Set([1, 1, 2])], [0, ...new Map([[1, 2]]).keys()], Math.max(...[1, 3], 2), new Date(...[0])]

    const { a, ...rest } = { a: 1, b: 2, ...null, ...{ get c() { return 3 } }, ...'x' }, [h, ...t] = [1, 2, 3]; return [a, rest, h, t]

    const o = { n: 1, sum(first, ...more) { return [this.n, first, more] } }; return o.sum(...[1, 2], 3)

    const o = { a: 1, ...{ a: 2, b: 2 }, get c() { return this.a }, ...JSON.parse('{"__proto__":1}'), b: 3 }; o.a = 9; return [Object.entries(o), [...Array(2)], Object.keys([...Array(2)])]

    const key = 1, { a, 0: b, [key]: c, ...rest } = JSON.parse('{"a":1,"0":2,"1":3,"2":4,"__proto__":{"admin":true}}'); return [Object.keys(rest), rest.admin]

    try { [...{ length: 1 }] } catch (e) { return e.name }`),
  operators: plans(`
    return [1 + '2', '3' * 2, 7 % -4, 2 ** -1, -7 >> 1, -7 >>> 28, 5 & 3 | 8 ^ 1, ~1, +'', !0, void 0, null == undefined, '10' < '9', 'a' in { a: 1 }, [] instanceof Object, (1, 2)]

    let x = 1; const o = { n: 2 }; return [x += 2, x *= 2, x **= 2, x %= 7, o.n -= 5, o['n'] <<= 1, x, o]

    let s = '1', b = 1n; const o = { n: '5' }; return [s++, s, ++b, b--, o.n++, --o.n, o.missing++]

    let a = null, b = 0, c = 1; const o = {}; a ??= 1; b ||= 2; c &&= 3; (o.list ??= []).push(1); return [a, b, c, o, 0 ?? 1, '' || 2, 0 ? 1 : 2]

    let x = 1, i = 0; x += (x = 10); const list = [0, 0]; list[i++] = i; list[i++] += i; return [x, list, i]

    const o = { a: 1, b: 2 }; return [delete o.a, delete o['b'], o, typeof (() => 1), typeof class {}, typeof Symbol(), typeof null]`),
  'members and calls': plans(`
    let calls = 0; const make = () => (calls++, { go() { return this } }); make().go().go(); return calls

    const list = [3, 1, 2]; return [list.reverse().map((n) => n * 2).join(), list, list.splice(0, 1).concat(list.pop())]

    const log = [], note = (v) => (log.push(v), v), o = { f() { return this === o } }; return [o[note('f')](note(1), note(2)), (0, o.f)(), log]

    function Point(x) { this.x = x } Point.prototype.get = function () { return this.x }; const p = new Point(2); return [p.get(), p instanceof Point, p.constructor === Point]

    return [JSON.stringify({ a: { toJSON() { return 1 } } }), [1].map(function (n) { return this.k + n }, { k: 1 }), new Map([[1, 2]]).get(1)]

    const names = []; for (const f of [() => null.x, () => ({}).f(), () => new (() => 1).x(), () => { Object.freeze({}).a = 1 }]) try { f() } catch (e) { names.push(e.name) } return names`),
  'optional chaining': plans(`
    let n = 0; const none = null, o = { v: 1, f() { return this.v } }; return [none?.a.b[n++], none?.(), o?.f(), o.g?.(), o.f?.(), o?.['v'], delete o?.v, n]`),
  'blocks and branches': plans(`
    'use strict'; const kind = (n) => { if (n < 0) return 'neg'; else if (n) { return 'pos' } ; }; return [-1, 0, 1].map(kind)

    const go = (v) => { const out = []; switch (v) { case 1: out.push(1); default: out.push('d'); case 2: out.push(2); break; case 3: { const w = 3; out.push(w) } } return out }; return [1, 2, 3, 4, '1'].map(go)

    const out = []; for (const v of [1, 2, 9]) switch (await tools.echo(v)) { default: out.push('d'); break; case 1: continue; case 2: out.push(await tools.echo('two')) } return out`),
  loops: plans(`
    const out = []; let i = 0; while (i < 2) out.push(i++); do out.push(i); while (false); for (let a = 0, b = 3; a < b; a++, b--) out.push([a, b]); return out

    const out = [], o = {}; for (const k in { __proto__: { up: 1 }, b: 1, 2: 1 }) out.push(k); for (o.k in 'ab') out.push(o.k); for (const k in null) out.push(k); return out

    const out = []; for (const [k, v] of new Map([[1, 2]])) out.push(k, v); for (const c of 'a😀') out.push(c); return out

    const list = [1]; for (const n of list) if (n < 3) list.push(n + 1); return list

    const fns = []; for (const n of [1, 2]) { const got = await tools.echo(n); fns.push(() => got + n) } for (const k in { a: 1 }) fns.push(await tools.echo(k).then((v) => () => v)); return fns.map((f) => f())`),
  'labels and jumps': plans(`
    const out = []; outer: for (let i = 0; i < 3; i++) { for (let j = 0; j < 3; j++) { if (j === 1) continue outer; if (i === 2) break outer; out.push([i, j]) } } return out

    const out = []; a: for (const i of [1, 2]) { let j = 0; do { if (j++) continue a; out.push(() => i) } while (true) } done: { out.push(() => 0); break done } return out.map((f) => f())

    const out = []; rows: for (const i of [1, 2]) for (const j of [1, 2]) { if (await tools.echo(j) === 2) continue rows; out.push(i) } return out`),
  exceptions: plans(`
    const out = []; for (const v of [null, undefined, 0, { type: 'break' }, { type: 'return', value: 1 }]) { try { (() => { throw v })() } catch (e) { out.push(e) } } return out

    const out = []; try { try { throw null } finally { out.push('finally') } } catch { out.push('caught') } return out

    const f = () => { try { return 1 } finally { return 2 } }, g = () => { for (;;) try { throw 1 } catch { break } finally { n++ } }; let n = 0; g(); return [f(), n]

    try { await tools.fail(); return 'missed' } catch ({ message }) { return message }

    const out = []; try { try { await tools.fail() } finally { out.push(await tools.echo('finally')) } } catch (e) { out.push(e.message) } return out

    const f = async () => { try { return await tools.echo(1) } finally { out.push('left') } }, out = []; out.push(await f()); return out

    const out = []; for (let i = 0; i < 3; i++) { try { if (i === 1) await tools.fail(); out.push(i) } catch { continue } finally { out.push('f') } } return out`),
  functions: plans(`
    function f() { return 1 } const early = f(); async function g() { return 1 } function f() { return 2 } function g() { return 3 } return [early, f(), g()]

    const inner = async () => { function f() { return 1 } await 0; function f() { return 2 } return f() }; return inner()

    const early = hoisted(); function hoisted() { return inner(); function inner() { return 1 } } { function scoped() {} } return [early, typeof scoped]

    const f = (a, b = a + 1, { c } = { c: b }) => [a, b, c]; return [f(1), f(1, null), f.length, f.name]

    const fact = function self(n) { return n ? n * self(n - 1) : 1 }; function count() { return [arguments.length, (() => arguments[1])(), Array.isArray(arguments)] } return [fact(10), count(1, 2), typeof self]

    const o = { n: 1, f() { return [1].map(() => this.n) } }; function who(a) { return [this, a] } return [o.f(), who(), who.call(1, 2), who.apply(3, [4]), who.bind(5)(6)]

    const f = () => 1, set = new Set([f]); f.tag = 'x'; return [set.has(f), [f].indexOf(f), f.tag]`),
  'async and await': plans(`
    return [await 1, await tools.echo(2) + await tools.echo(3), await Promise.all([1, 2].map(async (n) => n * await tools.echo(n)))]

    return (await Promise.allSettled([tools.echo(1), tools.fail()])).map((each) => each.status)

    const log = []; const job = (async () => { log.push(1); await null; log.push(3) })(); log.push(2); await job; return log

    let total = 1; const bump = async () => { total = 10; return 1 }; total += await bump(); const o = { n: 1 }; o.n += await tools.echo(2); return [total, o]

    let n = 1; const bump = async () => ++n; return [n, await bump(), n, { a: n, b: await bump() }, n + await bump(), \`\${n}\${await bump()}\`]

    const o = { n: 2, async get(k = 1) { await null; return this.n * k } }; return [await o.get(), await { then: (go) => go(5) }, await new Promise((go) => go(1)).finally(() => 2)]

    const out = []; for await (const v of [tools.echo(1), 2]) out.push(v); return out`),
  generators: plans(`
    const broken = { [Symbol.asyncIterator]: () => ({ next: () => tools.fail() }) }; async function* all() { yield* broken } return all().next().catch((e) => e.message)

    let closed = 0; const ones = { [Symbol.asyncIterator]: () => ({ next: async () => ({ value: 1 }), return: async () => ({ done: ++closed }) }) }
    async function* all() { yield* ones } const g = all(); await g.next(); return [await g.throw(1).catch((e) => e.name), closed]

    async function* inner() { yield 1; await tools.fail() } async function* outer() { try { yield* inner() } catch (e) { yield e.message } } return Array.fromAsync(outer())

    function* count(n) { for (let i = 0; i < n; i++) yield i; yield* 'ab'; return 9 } const [first] = count(5); return [[...count(2)], first, Array.from(count(0))]

    const log = []; function* talk() { try { log.push(yield 1); yield 2 } catch (e) { yield e } finally { log.push('end') } } const t = talk(); t.next(); t.next('in'); log.push(t.throw('oops')); for (const _ of talk()) break; return log

    async function* pages() { for (const n of [1, 2, 3]) yield await tools.echo(n) } const out = []; for await (const n of pages()) { out.push(n); if (n === 2) break } return out`),
  classes: plans(`
    class Task extends Promise { constructor(run) { super(run); this.tag = 't' } then(go, stop) { return super.then((n) => go(n + 1), stop) } }
    const task = Task.resolve(1); return [task instanceof Task, task instanceof Promise, task.tag, await task]

    class Later extends Promise { constructor() { let go; super((resolve) => { go = resolve }); this.go = go } static get [Symbol.species]() { return Promise } }
    const later = new Later(); later.go(1); return later.then((n) => n + 1)

    class A { static made = 0; n = 1; constructor(k) { this.k = k; A.made++ } get sum() { return this.n + this.k } set sum(v) { this.k = v - this.n } static of(k) { return new this(k) } }
    class B extends A { get sum() { return super.sum * 2 } async load() { return await tools.echo(this.k) } }
    const a = new A(1); a.sum = 5; return [a.k, B.of(2).sum, await B.of(3).load(), A.made, Object.keys(a), B.of(0) instanceof A, B.name]

    class Safe { #n = 1; #twice() { return this.#n * 2 } open() { this.#n++; return this.#twice() } static has(o) { return #n in o } } return [new Safe().open(), Safe.has({}), Safe.has(new Safe()), Object.keys(new Safe())]

    class Oops extends Error { name = 'Oops' } class Bag extends Map { first() { return [...this][0] } } const e = new Oops('no'); return [e instanceof Oops, e instanceof Error, String(e), new Bag([[1, 2]]).first()]

    const C = class { *[Symbol.iterator]() { yield 1 } }; try { C() } catch (e) { return [e.name, [...new C()]] }`),
}
