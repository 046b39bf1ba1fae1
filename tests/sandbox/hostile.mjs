// Plans that must be stopped, shared by the tests of each platform.

export const ENDLESS = {
  'a loop': 'for (;;);',
  'a loop that catches': 'for (;;) try { for (;;); } catch {} finally { continue }',
  'a loop after an await': 'await null; for (;;);',
  'a chain of promise jobs': 'const again = () => Promise.resolve().then(again); await again()',
  'a loop of awaits': 'for (;;) await null',
  'async functions that catch': 'for (;;) (async () => { for (;;); })().catch(() => {})',
  'a regular expression': `/^(a+)+$/.test('a'.repeat(40) + '!')`,
  'a loop inside a built-in': '[].includes.call({ length: 2 ** 53 - 1 }, 1)',
  'slow built-ins in a loop': `const s = ' '.repeat(1e7); for (;;) s.trim()`,
  'a slow search': `'a'.repeat(2e6).indexOf('a'.repeat(1e6) + 'b')`,
  'a getter in the result': 'return { get late() { for (;;); } }',
  'a getter in the error': 'throw { get late() { for (;;); } }',
}

export const GREEDY = {
  buffers: 'const all = []; for (;;) all.push(new ArrayBuffer(1e6))',
  'small objects': 'let list = null; for (;;) list = { list }',
  'one array': 'const all = []; for (;;) all.push(1.5)',
  'one string': `return 'x'.repeat(1e8).length`,
  'a loop that catches': 'const all = []; for (;;) try { all.push([all.length]) } catch {}',
  'promise jobs': 'const f = () => { Promise.resolve().then(f); Promise.resolve().then(f) }; f()',
}

export const BOTTOMLESS = {
  'a function': 'const f = () => 1 + f(); f()',
  'a callback': 'const f = () => [1].map(f); f()',
  'a getter': 'const o = { get x() { return this.x } }; o.x',
  'an async function': 'const f = async () => 1 + (await f()); await f()',
  'nested source': `return ${'('.repeat(50_000)}1${')'.repeat(50_000)}`,
  'nested JSON': `JSON.parse('['.repeat(1e5))`,
  'nested arrays': 'let a = []; for (let i = 0; i < 5e4; i++) a = [a]; a.flat(Infinity)',
  proxies: 'let p = {}; for (let i = 0; i < 5e4; i++) p = new Proxy(p, {}); p.x',
}

/** Each gives 1000. */
export const DEEP = {
  'a function': 'const f = (n) => n && 1 + f(n - 1); return f(1000)',
  'a method': 'class A { f(n) { return n && 1 + this.f(n - 1) } } return new A().f(1000)',
  'an async function': 'const f = async (n) => n && 1 + (await f(n - 1)); return f(1000)',
  'a callback': 'const f = (n) => n && 1 + [n - 1].map(f)[0]; return f(1000)',
}
