export * from 'cairn-agent/testing/node'
