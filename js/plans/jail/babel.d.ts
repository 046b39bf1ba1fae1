/** The part of Babel that we use. The package ships no types. */
declare module '@babel/standalone' {
  import type * as types from '@babel/types'

  export const version: string

  export const packages: {
    parser: { parse(source: string, options: object): types.File }
    traverse: { default(file: types.File, visitor: object): void }
    types: typeof types
  }

  export function transformFromAst(
    file: types.File,
    source: string,
    options: object,
  ): { ast: types.File }
}
