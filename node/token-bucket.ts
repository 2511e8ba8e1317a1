/** Starts with `burst` tokens, never holds more, and gains one every `interval` milliseconds. */
export class TokenBucket {
  private tokens: number
  private refilledAt?: number

  constructor (private readonly burst: number, private readonly interval: number) {
    this.tokens = burst
  }

  /** After `trySpend` has failed, the milliseconds until it will succeed. */
  get delay (): number {
    return Math.max(0, Math.ceil((1 - this.tokens) * this.interval))
  }

  earn (amount: number): void {
    if (this.tokens < this.burst) { this.tokens = Math.min(this.burst, this.tokens + amount) }
  }

  trySpend (now: number): boolean {
    this.earn((now - (this.refilledAt ?? now)) / this.interval)
    this.refilledAt = now
    if (this.tokens < 1) { return false }
    this.tokens--
    return true
  }
}
