/** A seeded plan that mixes statements, side effects and awaits, and returns a trace of its run. */
export function randomPlan(seed) {
  let state = seed
  let names = 0
  function pick(...options) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    const chosen = options[Math.floor((state / 2 ** 32) * options.length)]
    return typeof chosen === 'function' ? chosen() : chosen
  }

  function value(depth) {
    if (depth === 0) return pick('a', 'b', 'o.n', '1', '2', '0', '"3"', 'null', 'a++', '--o.n')
    const v = () => value(depth - 1)
    const place = () => pick('a', 'b', 'o.n', () => `list[log(${v()}) & 1]`)
    return pick(
      () => value(0),
      () => `log(${v()})`,
      () => `(await ${v()})`,
      () => `(await bump(${v()}))`,
      () => `(${v()} ${pick('+', '-', '<', '===', '&&', '||', '??', ',')} ${v()})`,
      () => `(${place()} ${pick('=', '+=', '-=', '||=', '??=')} ${v()})`,
      () => `(${v()} ? ${v()} : ${v()})`,
      () => `[${v()}, ...[${v()}], ${v()}].join()`,
      () => `JSON.stringify({ p: ${v()}, [${v()}]: ${v()}, ...{ q: ${v()} } })`,
      () => `\`\${${v()}}:\${${v()}}\``,
      () => `o.add(${v()}, ${v()})`,
      () => `${pick('o', 'o.none')}?.add(${v()}, ...[${v()}])`,
      () => `([a, b = ${v()}] = [${v()}], b)`,
      () => `(({ n: a, none: b = ${v()} } = o), b)`,
      () => `(await (async (p = a) => ${v()} + p)())`,
    )
  }

  function statement(depth, label) {
    const v = () => value(2)
    if (depth === 0) return `log(${v()});`
    const n = `n${names++}`
    const block = (loop = label) =>
      `{ ${statement(depth - 1, loop)} ${statement(depth - 1, loop)} }`
    const jumps = label ? ['break', 'continue', `break ${label}`, `continue ${label}`] : []
    const keep = `later.push(() => ${n});`
    return pick(
      () => `log(${v()});`,
      () =>
        `if (${v()}) ${pick(
          ...jumps,
          () => `throw ${v()}`,
          () => `return ${v()}`,
        )};`,
      () => `if (${v()}) ${block()} else ${block()}`,
      () => `{ let ${n} = ${v()}; ${keep} ${block()} }`,
      () => `l${n}: for (let ${n} = 0; ${n} < 2; ${n}++) { ${keep} ${block(`l${n}`)} }`,
      () =>
        `l${n}: for ${pick('', 'await')} (const ${n} of two(${v()})) { ${keep} ${block(`l${n}`)} }`,
      () => `try ${block()} catch (${n}) { ${keep} ${block()} }`,
      () => `try ${block()} finally ${block()}`,
      () =>
        `switch (${v()}) { case 1: ${block()} default: ${block()} break; case ${v()}: ${block()} }`,
    )
  }

  return `let a = 1, b = 2
    const trace = [], later = [], list = [0, 1], log = (v) => (trace.push(v), v)
    const o = { n: 3, add(x, y) { return this.n + x + y } }
    const bump = async (v) => { await null; a += 10; o.n += 10; return v }
    function* two(v) { try { yield v; yield 2 } finally { log('closed') } }
    async function main() { ${statement(3)} ${statement(3)} }
    const end = await main().catch((thrown) => ['threw', thrown])
    return [end, trace, later.map((f) => f()), a, b, o.n, list]`
}
