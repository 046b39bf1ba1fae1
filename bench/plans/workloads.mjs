// A workload is a plan, its one tool and the result to expect. Only those with a `ratio` have a target.

const table = (count, name) =>
  Array.from({ length: count }, (_, id) => ({
    id,
    name: name(id),
    email: `customer.${id}@example.com`,
    total: id * 1.25,
    active: id % 10 === 0,
  }))

const filterRows = (name) => () => {
  const rows = table(10_000, name)
  return {
    code: 'return (await tools.work({})).filter((row) => row.active)',
    tool: () => rows,
    expected: rows.filter((row) => row.active),
  }
}

const tree = (depth, path) =>
  depth === 0
    ? { [`leaf ${path}`]: path.length }
    : { path, children: [0, 1, 2].map((child) => tree(depth - 1, `${path}/${child}`)) }

const echo = (value) => ({
  code: 'return await tools.work({})',
  tool: () => value,
  expected: value,
})

export const WORKLOADS = {
  'plan-sum': {
    title: '`return 1 + 1`, fresh state',
    ratio: 0.5,
    runs: 5000,
    make: () => ({ code: 'return 1 + 1', expected: 2 }),
  },
  'plan-calls': {
    title: '100 awaited tool calls',
    ratio: 0.5,
    runs: 500,
    make: () => ({
      code: 'let n = 0; for (let i = 0; i < 100; i++) n = (await tools.work({ n })).n; return n',
      tool: ({ n }) => ({ n: n + 1 }),
      expected: 100,
    }),
  },
  'plan-rows': {
    title: '10,000 rows (1 MB) in, 1,000 out',
    ratio: 0.5,
    runs: 50,
    make: filterRows((id) => `Customer ${id}`),
  },
  'plan-cjk': {
    title: 'The same rows with names in Japanese',
    runs: 50,
    make: filterRows((id) => `山田太郎さん ${id}`),
  },
  'plan-text': {
    title: 'One string of 1 MB in and out',
    runs: 50,
    make: () => echo('A line of a long report, with "quotes".\n'.repeat(25_000)),
  },
  'plan-tree': {
    title: 'A tree of 3,280 objects, most with a key of their own, in and out',
    runs: 50,
    make: () => echo(tree(7, '')),
  },
  'plan-parallel': {
    title: '500 tool calls at once',
    runs: 100,
    make: () => ({
      code: `const calls = Array.from({ length: 500 }, (_, n) => tools.work({ n }))
        return (await Promise.all(calls)).reduce((sum, { n }) => sum + n, 0)`,
      tool: ({ n }) => ({ n: n + 1 }),
      expected: 125_250,
    }),
  },
  'plan-render': {
    title: 'Re-render 50 rows, a handler each; bare only copies the templates out, without markup',
    runs: 2000,
    make: () => ({
      code: `const rows = Array.from({ length: 50 }, (_, id) => ({ id, name: 'Customer ' + id }))
        let chosen
        const item = (row) => html\`<li class="row \${row === chosen ? 'chosen' : ''}">
          <span>\${row.name}</span><button onclick=\${() => { chosen = row }}>Choose</button></li>\`
        return () => html\`<ul>\${rows.map(item)}</ul>\``,
      isUi: true,
      expected: 50,
    }),
  },
  'plan-loop': {
    title: 'A million turns of arithmetic',
    runs: 10,
    make: () => ({
      code: 'let s = 0; for (let i = 0; i < 1e6; i++) s = (s + i * 7) % 1000003; return s',
      expected: 42,
    }),
  },
  'plan-builtins': {
    title: 'Split, match, count and sort 20,000 words',
    runs: 20,
    make: () => ({
      code: `const counts = new Map()
        for (const word of (await tools.work({})).split(' ')) {
          const stem = word.replace(/^w(\\d+)$/, '$1')
          counts.set(stem, (counts.get(stem) ?? 0) + 1)
        }
        return [...counts].sort(([a], [b]) => b - a)[0]`,
      tool: () => Array.from({ length: 20_000 }, (_, i) => `w${(i * 7) % 5000}`).join(' '),
      expected: ['4999', 4],
    }),
  },
}
