import { join } from 'node:path'
import { z } from 'zod'
import { AUDIT_VERSION, SEARCH_AUDIT } from '../../protocols/audit.ts'
import { sleep } from '../../protocols/clock.ts'
import { KiB, MiB } from '../../protocols/limits.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { LinesFile, halvesOf } from '../lines-file.ts'
import { settings } from '../options.ts'
import { memoryFiles } from './memory-files.ts'
import { newest, searchText } from './search.ts'
import type { Files } from './memory-files.ts'
import type { AuditLine, AuditSearch } from '../../protocols/audit.ts'
import type { Events } from '../../protocols/events.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'

const IN_MEMORY = 512 * KiB

/** Anyone can cause failures, whoever has an invite enrolments, and any member can leave lines with a hub. Each has its own file, so that no flood of them pushes out the rest. */
const FILES = { done: 'audit.jsonl', failed: 'audit-failed.jsonl', enrolled: 'audit-enrolled.jsonl', left: 'audit-left.jsonl' }

type Shelf = keyof typeof FILES

const SHELVES = Object.keys(FILES) as Shelf[]

export type NewLine = Omit<AuditLine, 'v' | 'at'>

function shelfOf ({ kind, outcome, source }: NewLine): Shelf {
  if (source !== undefined) { return 'left' }
  if (outcome !== 'ok') { return 'failed' }
  return kind === 'enrolment' ? 'enrolled' : 'done'
}

export interface AuditOptions {
  /** Of each file, with its older half. Default: 16 MiB, or with no data folder 512 KiB. */
  maxBytes?: number
}

/** Half a file is read at once when it is searched. */
export const auditSetting = z.preprocess(value => value === false ? null : value, settings({ maxBytes: z.number().min(64 * KiB).max(512 * MiB).optional() }).nullable()).prefault({})

export interface AuditLogParts {
  platform: Platform
  events: Events
  member: Member
  /** False keeps the log in memory. */
  folder: string | false
  /** Null keeps none. */
  options: AuditOptions | null
  /** Writes what is still being counted. */
  beforeSearch?(): void
  /** On a hub: whether to show what an agent left. */
  showsLeft?(source: NonNullable<AuditLine['source']>, search: AuditSearch): boolean
}

/** One member's audit log, which hubs may search. A line is written before `write` returns, and no file is made before the first. */
export class AuditLog {
  private readonly files: Files
  private readonly open: Partial<Record<Shelf, LinesFile>> = {}
  private isFailing = false

  constructor (private readonly parts: AuditLogParts) {
    this.files = parts.folder === false ? memoryFiles() : parts.platform.storage
    parts.member.services.provideToHubs(SEARCH_AUDIT, async search => this.search(search))
  }

  /** Of each file, with its older half. */
  get maxBytes (): number {
    return this.parts.options?.maxBytes ?? (this.parts.folder === false ? IN_MEMORY : 16 * MiB)
  }

  write (lines: NewLine[]): void {
    const at = new Date(this.parts.platform.clock.now()).toISOString()
    const texts = { done: '', failed: '', enrolled: '', left: '' }
    for (const line of lines) { texts[shelfOf(line)] += `${JSON.stringify({ v: AUDIT_VERSION, at, ...line })}\n` }
    for (const shelf of SHELVES) { this.append(shelf, texts[shelf]) }
  }

  async search (search: AuditSearch): Promise<AuditLine[]> {
    const { beforeSearch, showsLeft } = this.parts
    beforeSearch?.()
    const found: AuditLine[][] = []
    for (const shelf of SHELVES) {
      if (shelf === 'left' && showsLeft !== undefined) {
        // These are in the order in which their agents stopped, so the newest may be anywhere.
        found.push((await this.scan(shelf, { ...search, limit: Infinity })).filter(({ source }) => source !== undefined && showsLeft(source, search)))
      } else if (shelf !== 'left' && search.agent === undefined && (search.outcome === undefined || (search.outcome === 'ok') !== (shelf === 'failed'))) {
        found.push(await this.scan(shelf, search))
      }
    }
    return newest(found.flat(), search.limit)
  }

  private async scan (shelf: Shelf, search: AuditSearch): Promise<AuditLine[]> {
    const { platform: { clock }, member } = this.parts
    const pause = async (): Promise<void> => sleep(clock, 0, member.stopped)
    const [older, newer] = halvesOf(this.path(shelf))
    const text = this.files.read(newer) ?? ''
    const last = await searchText(text, search, pause)
    const before = (last.length < search.limit ? this.files.read(older) : undefined) ?? ''
    // The newer half may have become the older while it was searched.
    return text !== '' && before.startsWith(text) ? last : [...await searchText(before, { ...search, limit: search.limit - last.length }, pause), ...last]
  }

  private path (shelf: Shelf): string {
    return this.parts.folder === false ? FILES[shelf] : join(this.parts.folder, FILES[shelf])
  }

  /** A full disk stops no call. It is told once, and each loss is counted. */
  private append (shelf: Shelf, text: string): void {
    const { events, options } = this.parts
    if (text === '' || options === null) { return }
    try {
      (this.open[shelf] ??= new LinesFile(this.files, this.path(shelf), this.maxBytes)).append(text)
      this.isFailing = false
    } catch (err) {
      events.refuse('audit log')
      if (!this.isFailing) { events.emit('warning', { code: 'UNAVAILABLE', message: `the audit log is losing lines, since it cannot be written: ${messageOf(err)}` }) }
      this.isFailing = true
    }
  }
}
