/** Rows in the bytes that docs/bridge.md describes. */
import type { SqlRows, SqlValue } from './contracts.js'
import { type ModuleMemory, textRoom } from './memory.js'

const COUNT_BYTES = 4
const NULL_CELL = 0xffffffff

function cellRoom(cell: SqlValue): number {
  if (cell === null) return 0
  return typeof cell === 'object' ? cell.byteLength : textRoom(String(cell))
}

/** Enough bytes for them. Throws if `statements` are not rows. */
export function rowsRoom(statements: SqlRows): number {
  let room = COUNT_BYTES
  statements.forEach((rows) => {
    room += COUNT_BYTES
    rows.forEach((row) => {
      room += COUNT_BYTES
      for (const cell of row) room += COUNT_BYTES + cellRoom(cell)
    })
  })
  return room
}

function writeCell(memory: ModuleMemory, at: number, cell: SqlValue): number {
  if (cell === null) return memory.writeCount(at, NULL_CELL)
  const length =
    typeof cell === 'object'
      ? memory.writeBytes(at + COUNT_BYTES, ArrayBuffer.isView(cell) ? cell : new Uint8Array(cell))
      : memory.writeText(at + COUNT_BYTES, String(cell))
  return memory.writeCount(at, length) + length
}

/** Gives the number of bytes written. */
export function writeRows(memory: ModuleMemory, start: number, statements: SqlRows): number {
  let at = memory.writeCount(start, statements.length)
  statements.forEach((rows) => {
    at = memory.writeCount(at, rows.length)
    rows.forEach((row) => {
      at = memory.writeCount(at, row.length)
      for (const cell of row) at = writeCell(memory, at, cell)
    })
  })
  return at - start
}
