// Makes the fixture's database large, by repeating its rows.
import { DatabaseSync } from 'node:sqlite'

/**
 * Adds a session `long` with `turns` more turns, each with 0.9 MB of its own, and so many `copies` of
 * `finished`, each of 2 KB. Gives the turns' distance in the log.
 */
export function enlarge(path, { turns, copies }) {
  using database = new DatabaseSync(path)
  const idOf = (name) => database.prepare('SELECT id FROM cairn_scopes WHERE name = ?').get(name).id
  const upTo = (last) =>
    `(WITH RECURSIVE upto (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM upto WHERE n < ${last})
      SELECT n FROM upto)`
  const copy = (from, id, name, count) =>
    database.exec(`
      INSERT INTO cairn_scopes SELECT ${id}, ${name}, title, used_at - 1000000
        FROM ${upTo(count)} CROSS JOIN cairn_scopes WHERE id = ${from};
      INSERT INTO cairn_log SELECT key + ((${id} - ${from}) << 36), tag, body
        FROM ${upTo(count)} CROSS JOIN cairn_log WHERE key BETWEEN ${from} << 36 AND ${from + 1} << 36;
      INSERT INTO cairn_turns SELECT ${id}, request_id, first_at, last_at
        FROM ${upTo(count)} CROSS JOIN cairn_turns WHERE scope = ${from};
      INSERT INTO cairn_sessions SELECT ${id}, session, session_id, notes, first_at, context_at, closed
        FROM ${upTo(count)} CROSS JOIN cairn_sessions WHERE scope = ${from}`)

  const [image, long] = [idOf('image'), 100]
  copy(image, long, "'long'", 1)
  copy(idOf('finished'), `${long} + n`, "'copy-' || n", copies)

  const { first_at, last_at } = database
    .prepare("SELECT first_at, last_at FROM cairn_turns WHERE scope = ? AND request_id = 'turn-1'")
    .get(image)
  // Its last commit has three events. Lengths stay, since a payload may be named by its offset.
  const period = last_at + 3 - first_at
  const number = "printf('%06d', n)"
  database.exec(`
    INSERT INTO cairn_log SELECT key + ((${long} - ${image}) << 36) + n * ${period}, tag,
        replace(replace(body, 'turn-1', ${number}), 'ABCDEF', ${number})
      FROM ${upTo(turns)} CROSS JOIN cairn_log
      WHERE key BETWEEN (${image} << 36) + ${first_at} AND ${image + 1} << 36;
    INSERT INTO cairn_turns
      SELECT ${long}, ${number}, ${first_at} + n * ${period}, ${last_at} + n * ${period}
      FROM ${upTo(turns)}`)
  return period
}
