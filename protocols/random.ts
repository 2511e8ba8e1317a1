/** Randomness as one agent or hub sees it. The simulator seeds it. */
export interface Random {
  /** Fit for keys. */
  bytes(length: number): Buffer
  /** From 0 up to 1, for jitter. */
  fraction(): number
}

/** From half of `wait` to all of it, so that those who failed together do not retry together. */
export function jittered (wait: number, random: Random): number {
  return wait * (0.5 + random.fraction() / 2)
}
