import { auditLine } from '../../protocols/audit.ts'
import { matchesPattern } from '../../protocols/names.ts'
import type { AuditLine, AuditSearch } from '../../protocols/audit.ts'

/** How many lines are looked at before other work has its turn. */
const SLICE = 2000

/** Oldest first. The times all have one form, so they compare as text. */
export function newest<Line extends AuditLine> (lines: Line[], limit: number): Line[] {
  return lines.sort((a, b) => a.at < b.at ? -1 : Number(a.at > b.at)).slice(-limit)
}

function matches (line: AuditLine, { caller, capability, outcome, kind, tenant, since = -Infinity, until = Infinity }: AuditSearch): boolean {
  const party = line.caller ?? line.member
  const fits = (pattern: string | undefined, ...texts: Array<string | undefined>): boolean => pattern === undefined || texts.some(text => text !== undefined && matchesPattern(pattern, text))
  const at = Date.parse(line.at)
  return at >= since && at <= until && fits(kind, line.kind) && fits(capability, line.capability) &&
    (outcome === 'failed' ? line.outcome !== 'ok' : fits(outcome, line.outcome)) &&
    fits(caller, party?.name, party?.id, line.by, line.by?.split('/')[1]) &&
    fits(tenant, party?.tenant, line.details?.tenant as string | undefined)
}

/** A line that a crash cut short, or of another version, is passed over. */
function parse (text: string): AuditLine | undefined {
  try {
    return auditLine.safeParse(JSON.parse(text)).data
  } catch {
    return undefined
  }
}

/** The last lines of a text that match, oldest first. Most are ruled out by their text alone, unparsed. */
export async function searchText (text: string, search: AuditSearch, pause: () => Promise<void>): Promise<AuditLine[]> {
  const { caller, capability, outcome, kind, tenant, since, until, limit } = search
  const pieces = [caller, capability, outcome === 'failed' ? undefined : outcome, kind, tenant].flatMap(wanted => wanted?.split('*') ?? []).map(piece => JSON.stringify(piece).slice(1, -1))
  const [from, to] = [since, until].map(time => time === undefined ? undefined : new Date(time).toISOString())
  const found: AuditLine[] = []
  for (let end = text.length, seen = 1; end > 0 && found.length < limit; seen++) {
    const start = text.lastIndexOf('\n', end - 1)
    const raw = text.slice(start + 1, end)
    const at = /"at":"([^"]+)/.exec(raw)?.[1] ?? ''
    const line = at >= (from ?? at) && at <= (to ?? at) && pieces.every(piece => raw.includes(piece)) ? parse(raw) : undefined
    if (line !== undefined && matches(line, search)) { found.push(line) }
    end = start
    if (seen % SLICE === 0) { await pause() }
  }
  return found.reverse()
}
