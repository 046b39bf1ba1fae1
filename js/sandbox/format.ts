/** The tags of the value encoding, which sandbox/value/value.h defines. */
export const UNDEFINED = 0
export const NULL = 1
export const FALSE = 2
export const TRUE = 3
export const INT = 4
export const FLOAT = 5
export const BIGINT = 6
export const LATIN1 = 7
export const UTF16 = 8
export const ARRAY = 9
export const HOLE = 10
export const SHAPE = 11
export const OBJECT = 12
export const BARE = 13
export const DATE = 14
export const REGEXP = 15
export const MAP = 16
export const SET = 17
export const BYTES = 18
export const ERROR = 19
export const FUNCTION = 20
export const TEMPLATE = 21

export const MAX_DEPTH = 256
