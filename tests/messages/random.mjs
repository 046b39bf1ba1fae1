/** Choices that follow from a seed. */
export function randomOf(seed) {
  let state = Math.imul(seed, 0x9e3779b9) || 1
  const next = () => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 0) / 2 ** 32
  }
  return {
    chance: (share) => next() < share,
    pick: (list) => list[Math.floor(next() * list.length)],
  }
}
