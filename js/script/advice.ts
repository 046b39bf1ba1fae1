/** Tells a model what to write instead of syntax that is not JavaScript's, or not a script's. */
import { outline } from './outline.js'

const NOT_TYPESCRIPT = 'Write JavaScript, not TypeScript: remove'

/** The first that matches the faulty line applies. */
const ADVICE: [RegExp, string][] = [
  [/(?<![.\w$])import\b(?!\s*:)/, 'A script cannot import: use `tools` and the built-in globals'],
  [
    /(?<![.\w$])export\s+[\w{*]/,
    'A script is not a module: remove `export`, and `return` the result',
  ],
  [/\benum\s+\w/, `${NOT_TYPESCRIPT} the enum, and use a plain object`],
  [
    /\b(?:interface|namespace|declare|abstract)\s+\w|\btype\s+\w+\s*[=<]/,
    `${NOT_TYPESCRIPT} the declarations of types`,
  ],
  [
    /^\s*(?:(?:async\s+)?def\s|#\s|(?:for|if|while)\s+[^\s(].*:\s*$)/,
    'Write JavaScript, not Python',
  ],
  [
    /(?:^|[(=,?:>&|]|\breturn)\s*<(?:>|[a-z][\w.]*(?:\s|\/|>(?!\()))/i,
    'Write JavaScript, not JSX: put markup in a template literal',
  ],
  [
    /\b(?:as|satisfies|implements|private|public|protected|readonly)\s+[\w{["]|[\w)\]]!(?!=)|<[\w\s,.|[\]<>]+>\s*[({]|\b(?:const|let|var)\s+(?:[\w$]+|\{[^=]*\}|\[[^=]*\])\s*:|\)\s*:[^?]*(?:\{|=>)|\([^({?]*(?:\w\??|\})\s*:|:\s*(?:string|number|boolean|any|unknown|[A-Z]\w*\s*[,;=<[)])/,
    `${NOT_TYPESCRIPT} type annotations, type arguments, \`as\` and \`!\``,
  ],
  [/^\s*@\w/, 'There are no decorators: call the function yourself'],
  [/\busing\s+\w/, 'There is no `using`: write `const`, with `try` and `finally`'],
  [/\bawait\s+\w/, 'If this `await` is inside a function, make that function `async`'],
]

/** `error` is the one-line description of why `body` did not compile. */
export function withAdvice(error: string, body: string): string {
  const { masked } = outline(body)
  const lines = body.split('\n', Number(/\(line (\d+)\)$/.exec(error)?.[1] ?? 0))
  const end = lines.join('\n').length
  const line = masked.slice(end - (lines.at(-1) ?? '').length, end).slice(0, 2000)
  const advice =
    ADVICE.find(([pattern]) => pattern.test(line))?.[1] ??
    (/^```/m.test(body) && 'Send only the code, with no Markdown round it')
  return advice ? `${error}. ${advice}.` : error
}
