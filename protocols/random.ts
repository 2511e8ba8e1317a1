/** Randomness as one agent or hub sees it. The simulator seeds it. */
export interface Random {
  /** Fit for keys. */
  bytes(length: number): Buffer
  /** From 0 up to 1, for jitter. */
  fraction(): number
}
