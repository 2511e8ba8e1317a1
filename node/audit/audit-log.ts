import { join } from 'node:path'
import { z } from 'zod'
import { AUDIT_VERSION, SEARCH_AUDIT } from '../../protocols/audit.ts'
import { sleep } from '../../protocols/clock.ts'
import { KiB, MiB } from '../../protocols/limits.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { LinesFile, halvesOf } from '../lines-file.ts'
import { settings } from '../options.ts'
import { checkIsHub } from '../telemetry/reports.ts'
import { memoryFiles } from './memory-files.ts'
import { newest, searchText } from './search.ts'
import type { Files } from './memory-files.ts'
import type { AuditLine, AuditSearch } from '../../protocols/audit.ts'
import type { Events } from '../../protocols/events.ts'
import type { Member } from '../member/member.ts'
import type { Platform } from '../platform/platform.ts'

const IN_MEMORY = 512 * KiB

/** Failures have a file of their own, so that no flood of one sort pushes out the record of the other. */
const FILES = { done: 'audit.jsonl', failed: 'audit-failed.jsonl' }

type Shelf = keyof typeof FILES

export interface AuditOptions {
  /** Of each of the two files, with its older half. Default: 16 MiB, or with no data folder 512 KiB. */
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
}

/** One member's audit log, which hubs may search. A line is written before `write` returns, and no file is made before the first. */
export class AuditLog {
  private readonly files: Files
  private readonly open: Partial<Record<Shelf, LinesFile>> = {}
  private isFailing = false

  constructor (private readonly parts: AuditLogParts) {
    this.files = parts.folder === false ? memoryFiles() : parts.platform.storage
    parts.member.services.provide(SEARCH_AUDIT, async (search, from) => {
      checkIsHub(from)
      return this.search(search)
    })
  }

  write (lines: Array<Omit<AuditLine, 'v' | 'at'>>): void {
    const at = new Date(this.parts.platform.clock.now()).toISOString()
    const texts = { done: '', failed: '' }
    for (const line of lines) { texts[line.outcome === 'ok' ? 'done' : 'failed'] += `${JSON.stringify({ v: AUDIT_VERSION, at, ...line })}\n` }
    this.append('done', texts.done)
    this.append('failed', texts.failed)
  }

  async search (search: AuditSearch): Promise<AuditLine[]> {
    const { platform: { clock }, member, beforeSearch } = this.parts
    beforeSearch?.()
    const shelves: Shelf[] = search.outcome === undefined ? ['done', 'failed'] : [search.outcome === 'ok' ? 'done' : 'failed']
    const found: AuditLine[] = []
    for (const shelf of shelves) {
      const [older, newer] = halvesOf(this.path(shelf))
      const scan = async (text = '', limit = search.limit): Promise<AuditLine[]> => searchText(text, { ...search, limit }, async () => sleep(clock, 0, member.stopped))
      const text = this.files.read(newer)
      const last = await scan(text)
      const before = last.length < search.limit ? this.files.read(older) : undefined
      // The newer half may have become the older while it was searched.
      found.push(...text !== undefined && text !== '' && before?.startsWith(text) === true ? [] : await scan(before, search.limit - last.length), ...last)
    }
    return newest(found, search.limit)
  }

  private path (shelf: Shelf): string {
    return this.parts.folder === false ? FILES[shelf] : join(this.parts.folder, FILES[shelf])
  }

  /** A full disk stops no call. It is told once, and each loss is counted. */
  private append (shelf: Shelf, text: string): void {
    const { events, folder, options } = this.parts
    if (text === '' || options === null) { return }
    try {
      (this.open[shelf] ??= new LinesFile(this.files, this.path(shelf), options.maxBytes ?? (folder === false ? IN_MEMORY : 16 * MiB))).append(text)
      this.isFailing = false
    } catch (err) {
      // Opened anew, it ends the line that was cut short.
      this.open[shelf] = undefined
      events.refuse('audit log')
      if (!this.isFailing) { events.emit('warning', { code: 'UNAVAILABLE', message: `the audit log is losing lines, since it cannot be written: ${messageOf(err)}` }) }
      this.isFailing = true
    }
  }
}
