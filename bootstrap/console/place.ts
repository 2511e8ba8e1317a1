import { withQuery } from './api.ts'
import type { Query } from './api.ts'

/** Where the operator is, as the URL's fragment holds it: `#/agents/ID?state=online`. */
export interface Place {
  page: string
  /** One agent, trace or the like. */
  item?: string
  query: Query
}

export function readPlace (): Place {
  const [path, search] = location.hash.replace(/^#\/?/, '').split(/\?(.*)/)
  const [page, item = ''] = path.split('/')
  // Unlike decodeURIComponent, this does not throw on what somebody mistyped.
  const decoded = new URLSearchParams(`item=${item}`).get('item') ?? ''
  return { page, item: decoded === '' ? undefined : decoded, query: Object.fromEntries(new URLSearchParams(search)) }
}

export function linkTo (page: string, item?: string, query: Query = {}): string {
  return withQuery(item === undefined ? `#/${page}` : `#/${page}/${encodeURIComponent(item)}`, query)
}

/** Changes the filters, so that the URL can be shared, and adds nothing to the history. */
export function refine (changes: Query): void {
  const { page, item, query } = readPlace()
  location.replace(linkTo(page, item, { ...query, ...changes }))
}
