import type { RevokedMember } from './interface.ts'

export interface RetireOptions {
  /** From when a thief may have had its key. What it did after that is undone. Default: all that this hub has heard of stands. */
  stolenSince?: Date | string
  /** The text of the root key, for a hub that does not hold it. It is not kept. */
  rootKey?: string
}

export interface RetiredHub {
  id: string
  /** The agents in the directory that rested on its word after `stolenSince`. Each needs a new invite. */
  shutOut: RevokedMember[]
  /** Those that it revoked after `stolenSince`, which are members again. */
  reinstated: RevokedMember[]
  /** The documents, such as the policy, that it was the last to write. Each is signed anew, as it was at `stolenSince`. */
  documents: string[]
  /** Whether this hub knew no policy by `stolenSince`, and so kept the first that it heard of, which may be the thief's. */
  policyInDoubt: boolean
}

/** The network's root key, which alone adds and retires hubs. Its text is the network's greatest secret. */
export interface RootKeys {
  /** Whether this hub holds it, as the one that made the network does at first. */
  readonly isHeld: boolean
  export(): string
  /** Takes it off this hub. `text` shows that there is a copy. */
  remove(text: string): void
  import(text: string): void
}

export interface BackupOptions {
  /** The hub's folder. Default: `hub` under `REACH_HOME`. */
  dataDir?: string
}

export interface BackupReport {
  file: string
  dataDir: string
  network: string
  /** The hub's peer id. */
  hub: string
  holdsRootKey: boolean
}
