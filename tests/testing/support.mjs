export const call = (name, input = {}) => ({ calls: [{ name, input }] })

export const toolOf = (run, fields = {}) => ({
  description: 'A tool.',
  parameters: { type: 'object', properties: { n: { type: 'number' } } },
  ...(run && { run }),
  ...fields,
})
