import { z } from 'zod'
import { service } from './call/service.ts'
import { interest } from './directory.ts'
import { peerId } from './names.ts'
import { seal } from './sealing.ts'
import { SignedKind, bytes } from './signing.ts'
import { MAX_POST, TASK_LIFE, post } from './task.ts'
import type { Credential } from './membership/credential.ts'
import type { Trust } from './membership/trust.ts'
import type { Random } from './random.ts'
import type { SigningKey } from './signing.ts'
import type { Post } from './task.ts'

/** It names its recipient under the signature, so that whoever opens it cannot pass it on as meant for another. */
const LETTER = new SignedKind('letter', 1, z.object({ to: peerId, at: z.number(), credential: bytes, post }))

export function writeLetter (content: { to: string, at: number, post: Post }, from: { key: SigningKey, credential: Credential }, random: Random): Buffer {
  return seal(LETTER.sign({ ...content, credential: from.credential.signed }, from.key), content.to, random)
}

/** Throws unless a member in good standing wrote it, for this key, lately. */
export function openLetter (sealed: Buffer, { key, trust }: { key: SigningKey, trust: Trust }, now: number): { from: Credential, post: Post } {
  const { content, signer } = LETTER.open(key.unseal(sealed))
  if (content.to !== key.id) { throw new Error('the letter is for another member') }
  if (content.at < now - TASK_LIFE) { throw new Error('the letter is too old') }
  return { from: trust.admit(content.credential, signer), post: content.post }
}

/** A writer's later letter replaces its earlier one in the same slot. */
const slot = z.string().max(64)

/** The reply says that the letters are on the hub's disk. */
export const DEPOSIT = service('$mailbox.deposit', z.object({ to: peerId, letters: z.array(z.object({ slot, sealed: bytes })).max(MAX_POST) }), z.unknown())

/** Takes back each letter that was deposited just `deposits` times and never handed out. Answers with their slots. */
export const RECALL = service('$mailbox.recall', z.object({ to: peerId, letters: z.array(z.object({ slot, deposits: z.number() })).max(MAX_POST) }), z.array(slot))

/** Deletes the letters numbered `done`, and answers with the oldest that are left. */
export const COLLECT = service('$mailbox.collect', z.object({ done: z.array(z.number()).max(MAX_POST) }), z.array(z.object({ number: z.number(), sealed: bytes })))

/** From a hub, to the member or to the other hubs: `hub` holds letters for `to`. */
export const RING = service('$mailbox.ring', z.object({ hub: peerId, to: peerId }), z.unknown())

/** The cards of a capability's providers that are not online, last seen first. */
export const ABSENT = service('$mailbox.absent', interest, z.array(bytes))
