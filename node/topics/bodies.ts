import { PIECE_BYTES } from '../../protocols/broadcast/batch.ts'
import { KEY_BYTES, hashOf, seal, unseal } from '../../protocols/broadcast/sealing.ts'
import { FETCH } from '../../protocols/broadcast/services.ts'
import { sleep, waitUpTo } from '../../protocols/clock.ts'
import { SECOND } from '../../protocols/limits.ts'
import { demand } from './rights.ts'
import { Shelf } from './shelf.ts'
import type { TopicParts } from './parts.ts'
import type { Body } from '../../protocols/broadcast/batch.ts'
import type { Contact } from '../../protocols/broadcast/services.ts'
import type { z } from 'zod'

/** The origin, and each that fetches, serves this many others. */
const BRANCHES = 3
/** After this many sources have failed one subscriber, the origin serves it. */
const MAX_FAILED = 4
const PIECES_AT_ONCE = 4
const PIECE_TIMEOUT = 20 * SECOND
/** A source that lacks a piece answers this often, which tells slowness from death. */
const HOLD = 2 * SECOND
const MAX_HOLDS = 30
/** How long a body is tried for, while its origin cannot be reached. */
const PATIENCE = 30 * SECOND

type Answer = z.output<typeof FETCH.reply>

interface Download {
  body: Body
  pieces: Array<Buffer | undefined>
  failed: string[]
}

const nameOf = (piece: Buffer): string => hashOf(piece).toString('base64url')

/** Large bodies. They spread down a tree, in which the origin places each subscriber as it asks. */
export class Bodies {
  /** Where the origin believes a subscriber to be. Undefined for any other peer. */
  locate: (peer: string) => Contact | undefined = () => undefined
  /** The origin notes, with a body's first piece, who has asked for it. */
  private readonly shelf: Shelf<Contact[]>
  private readonly awaited = new Map<string, PromiseWithResolvers<void>>()
  private readonly downloads = new Map<string, Promise<Buffer[] | undefined>>()

  constructor (private readonly parts: Pick<TopicParts, 'clock' | 'random' | 'events' | 'member' | 'rights' | 'messenger'>) {
    this.shelf = new Shelf(parts.clock)
    parts.member.stopped.addEventListener('abort', () => { this.shelf.clear() })
    parts.member.services.provide(FETCH, async ({ hash, failed }, from) => {
      demand(parts.rights.toTakePart(from))
      const arrival = this.awaited.get(hash)
      if (arrival !== undefined) { await waitUpTo(parts.clock, HOLD, arrival.promise) }
      const held = this.shelf.get(hash)
      if (held === undefined) { return { soon: this.awaited.has(hash) } }
      const source = held.note === undefined ? undefined : this.place(held.note, from.id, failed)
      return source === undefined ? { piece: held.piece } : { source }
    })
  }

  keep (value: Buffer, urgent: boolean): Body {
    const { random } = this.parts
    const body: Body = { key: random.bytes(KEY_BYTES), pieces: [], urgent }
    for (let at = 0; at < value.length; at += PIECE_BYTES) {
      const piece = seal([value.subarray(at, at + PIECE_BYTES)], body.key, random)
      const hash = nameOf(piece)
      this.shelf.put(hash, piece, at === 0 ? [] : undefined)
      body.pieces.push(hash)
    }
    return body
  }

  /** Resolves to the value's bytes in parts, or to undefined if nobody has them. `others` are asked if the origin is gone. */
  async fetch (body: Body, origin: Contact, others: () => string[]): Promise<Buffer[] | undefined> {
    const name = body.pieces.join()
    let download = this.downloads.get(name)
    if (download === undefined) { this.downloads.set(name, download = this.download(body, origin, others).finally(() => this.downloads.delete(name))) }
    return (await download)?.map(piece => unseal(piece, body.key))
  }

  /** The source for `peer`, or undefined for the origin. It is always one that asked earlier, so no two wait for each other. */
  private place (askers: Contact[], peer: string, failed: string[]): Contact | undefined {
    let index = askers.findIndex(({ id }) => id === peer)
    if (index === -1) {
      const contact = this.locate(peer)
      index = askers.length
      if (contact !== undefined) { askers.push(contact) }
    }
    if (index < BRANCHES || failed.length >= MAX_FAILED) { return undefined }
    const parent = Math.floor(index / BRANCHES) - 1
    return [...askers.slice(parent, index), ...askers.slice(0, parent)].find(({ id }) => !failed.includes(id))
  }

  private async download (body: Body, origin: Contact, others: () => string[]): Promise<Buffer[] | undefined> {
    const { clock, member } = this.parts
    const download: Download = { body, pieces: body.pieces.map(hash => this.shelf.get(hash)?.piece), failed: [] }
    const isWhole = (): boolean => !download.pieces.includes(undefined)
    const giveUpAt = clock.monotonic() + PATIENCE
    for (const hash of body.pieces) { if (this.shelf.get(hash) === undefined) { this.awaited.set(hash, Promise.withResolvers()) } }
    try {
      while (!isWhole()) {
        const outcome = await this.throughOrigin(download, origin).catch(() => 'unreachable')
        if (outcome === 'tried') { continue }
        for (const id of others()) { await this.drain(download, { id, addresses: [] }, 0).catch(() => {}) }
        if (isWhole()) { break }
        if (outcome === 'forgotten' || clock.monotonic() > giveUpAt) { return undefined }
        await sleep(clock, SECOND, member.stopped)
      }
      return download.pieces as Buffer[]
    } finally {
      for (const hash of body.pieces) { this.arrived(hash) }
    }
  }

  private async throughOrigin (download: Download, origin: Contact): Promise<'tried' | 'forgotten'> {
    const { piece, source } = await this.ask(download, origin, 0)
    if (source !== undefined && download.failed.length < MAX_FAILED) {
      await this.drain(download, source, MAX_HOLDS).catch(() => download.failed.push(source.id))
      return 'tried'
    }
    if (piece === undefined) { return 'forgotten' }
    this.accept(download, 0, piece, origin)
    await this.drain(download, origin, 0)
    return 'tried'
  }

  /** Takes all the missing pieces from one source, or throws. */
  private async drain (download: Download, source: Contact, holds: number): Promise<void> {
    const missing = download.pieces.flatMap((piece, index) => piece === undefined ? [index] : []).values()
    await Promise.all(Array.from({ length: PIECES_AT_ONCE }, async () => {
      for (const index of missing) {
        let answer = await this.ask(download, source, index)
        for (let held = 0; answer.soon === true && held < holds; held++) { answer = await this.ask(download, source, index) }
        if (answer.piece === undefined) { throw new Error('the source lacks a piece') }
        this.accept(download, index, answer.piece, source)
      }
    }))
  }

  private async ask ({ body, failed }: Download, source: Contact, index: number): Promise<Answer> {
    return this.parts.messenger.request(source, FETCH, { hash: body.pieces[index], failed }, { priority: body.urgent ? 'control' : 'bulk', timeout: PIECE_TIMEOUT })
  }

  private accept ({ body, pieces }: Download, index: number, piece: Buffer, source: Contact): void {
    const hash = body.pieces[index]
    if (piece.length > 2 * PIECE_BYTES || nameOf(piece) !== hash) {
      this.parts.events.refuse('body', source.id)
      throw new Error('the piece does not have its hash')
    }
    this.parts.member.stopped.throwIfAborted()
    pieces[index] = piece
    this.shelf.put(hash, piece)
    this.arrived(hash)
  }

  private arrived (hash: string): void {
    this.awaited.get(hash)?.resolve()
    this.awaited.delete(hash)
  }
}
