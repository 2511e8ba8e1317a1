/** A bound on how many calls, and how many of their bytes, are held at once. */
export class Budget {
  calls = 0
  bytes = 0

  constructor (private readonly maxCalls: number, private readonly maxBytes: number) {}

  /** `alsoHeld` counts bytes that are kept elsewhere. The last call in may pass the byte bound, so any one value fits. */
  isFull (alsoHeld = 0): boolean {
    return this.calls >= this.maxCalls || this.bytes + alsoHeld >= this.maxBytes
  }

  /** Whether `part` of it has taken as much as is left. One part alone stops at half, and each further one leaves room too. */
  isFullFor (part: Budget): boolean {
    return this.calls + part.calls >= this.maxCalls || this.bytes + part.bytes >= this.maxBytes
  }

  take (bytes: number): void {
    this.calls++
    this.bytes += bytes
  }

  give (bytes: number): void {
    this.calls--
    this.bytes -= bytes
  }
}
