// Only reads the mock's bytes: the cost that no runtime can avoid.

export function createLane({ model }) {
  async function turn() {
    while (model.remaining > 0) {
      const reader = (await model.fetch('', {})).body.getReader()
      let done = false
      while (!done) done = (await reader.read()).done
    }
  }
  return { onlyReads: true, open: () => ({ turn, close() {} }) }
}
