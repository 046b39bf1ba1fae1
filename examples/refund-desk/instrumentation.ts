/** The agent starts with the server, so that unfinished turns go on before anyone asks for a page. */
export async function register() {
  if (process.env.NEXT_RUNTIME === 'nodejs') {
    const { getAgent } = await import('./lib/agent')
    await getAgent()
  }
}
