/** A web search that the provider runs, and citations of its pages, in each API's own shape. */
import type { Provider } from '../../../runtime/contracts.js'
import type { Page, Search } from '../types.js'
import type { Fields } from '../wire.js'
import type { ReplyBlock } from './plan.js'

/** Gives the native blocks that stand for `{query, results}`. Chat Completions shows no search. */
export function searchBlocks(
  { query, results = [] }: Search,
  provider: Provider,
  id: string,
): Pick<ReplyBlock, 'native' | 'streamsInput'>[] {
  if (provider === 'chat') return []
  if (provider === 'codex') {
    const sources = results.map(({ url }) => ({ type: 'url', url }))
    const action = { type: 'search', query, sources }
    return [{ native: { id: `ws_${id}`, type: 'web_search_call', status: 'completed', action } }]
  }
  const call = {
    type: 'server_tool_use',
    id: `srvtoolu_${id}`,
    name: 'web_search',
    input: { query },
  }
  const content = results.map(({ url, title }) => ({
    type: 'web_search_result',
    url,
    title,
    encrypted_content: 'bW9jaw==',
    page_age: null,
  }))
  return [
    { native: call, streamsInput: true },
    { native: { type: 'web_search_tool_result', tool_use_id: call.id, content } },
  ]
}

const span = ({ url, title }: Page, text: string) => ({
  url,
  title,
  start_index: 0,
  end_index: text.length,
})

const CITATIONS: Record<Provider, (page: Page, text: string) => Fields> = {
  claude: ({ url, title }, text) => ({
    type: 'web_search_result_location',
    url,
    title,
    cited_text: text,
    encrypted_index: 'bW9jaw==',
  }),
  codex: (page, text) => ({ type: 'url_citation', ...span(page, text) }),
  chat: (page, text) => ({ type: 'url_citation', url_citation: span(page, text) }),
}

export const citationsOf = ({ citations = [], text }: ReplyBlock, provider: Provider) =>
  citations.map((page) => CITATIONS[provider](page, text))
