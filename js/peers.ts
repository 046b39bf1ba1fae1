/**
 * The optional peers. package.json takes any version of them, since npm would otherwise refuse to install
 * us beside one that the project has for other reasons. So the code that uses a peer checks it.
 */

/** The oldest version that is supported. So is any later one with the same first number. */
const OLDEST = {
  '@babel/standalone': '7.28.4',
  '@sqlite.org/sqlite-wasm': '3.55.0',
  '@workflow/world-local': '5.0.2',
  '@workflow/world-vercel': '5.1.0',
  dompurify: '3.5.2',
  pg: '8.0.3',
  ws: '8.18.0',
}

export type Peer = keyof typeof OLDEST

/** For a peer that is missing, or lacks something that we use. */
export function peerProblem(peer: Peer, found?: string): string {
  const oldest = OLDEST[peer]
  const need = `cairn needs ${peer} ${oldest} or a later ${Number.parseInt(oldest, 10)}.x here`
  return found ? `${need}, and ${found} is installed` : need
}

/** For a peer that tells its version. */
export function checkPeer(peer: Peer, found: string): void {
  const oldest = OLDEST[peer]
  const isSameMajor = Number.parseInt(found, 10) === Number.parseInt(oldest, 10)
  if (isSameMajor && found.localeCompare(oldest, 'en', { numeric: true }) >= 0) return
  throw new Error(peerProblem(peer, found))
}
