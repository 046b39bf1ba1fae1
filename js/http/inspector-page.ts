/** Loads the inspector's page when it is first asked for, so that it costs nothing before. */

/** Undefined if the request is not for one of the page's files. */
export async function inspectorPage(request: Request, base = ''): Promise<Response | undefined> {
  const folder = `/${base}/inspector`.replace(/\/+/g, '/')
  const { pathname } = new URL(request.url)
  if (request.method !== 'GET' || !`${pathname}/`.startsWith(`${folder}/`)) return undefined
  const { pageFile } = await import('../inspector/serve.js')
  return pageFile(request, pathname.slice(folder.length))
}
