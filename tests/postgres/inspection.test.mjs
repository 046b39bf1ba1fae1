// The inspector's reads have statements of their own in each dialect.
process.env.TEST_STORAGE = 'postgres'
for (const name of ['lists', 'timeline', 'request', 'scale.slow']) {
  await import(`../http/inspection/${name}.test.mjs`)
}
