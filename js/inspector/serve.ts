/** Serves the inspector's page. It is the same for everybody, and holds nothing of any session. */
import fonts from '#inspector-fonts'
import files from './files.js'

/** By name. `tag` changes with the content. */
export type PageFiles = Record<string, { tag: string } & ({ text: string } | { base64: string })>

const FILES = new Map(Object.entries({ ...files, ...fonts }))

const TYPES: Record<string, string> = {
  css: 'text/css; charset=utf-8',
  html: 'text/html; charset=utf-8',
  js: 'text/javascript; charset=utf-8',
  svg: 'image/svg+xml',
  woff2: 'font/woff2',
}

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'font', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ')

/** `rest` is the path after `/inspector`. Undefined if the page has no such file. */
export function pageFile(request: Request, rest: string): Response | undefined {
  const name = rest.slice(1) || 'index.html'
  const file = FILES.get(name)
  if (!file) return undefined
  const etag = `"${file.tag}"`
  const headers = {
    'content-type': TYPES[name.slice(name.lastIndexOf('.') + 1)] as string,
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-cache',
    etag,
  }
  if (request.headers.get('if-none-match')?.includes(etag)) {
    return new Response(null, { status: 304, headers })
  }
  if ('base64' in file) {
    const bytes = Uint8Array.from(atob(file.base64), (byte) => byte.charCodeAt(0))
    return new Response(bytes, { headers })
  }
  // Next.js redirects a path that ends in a slash, so a redirect to one would never end.
  const text = rest === '' ? file.text.replaceAll('"./', '"./inspector/') : file.text
  return new Response(text, { headers })
}
