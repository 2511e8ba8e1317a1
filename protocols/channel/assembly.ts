const EMPTY = Buffer.alloc(0)

/**
 * Joins the pieces of a message. Each is copied as it comes, into a buffer that serves the next
 * message too: pieces that were kept until the end would outlive a collection, and force full ones.
 */
export class Assembly {
  length = 0
  /** A message that comes in one piece is never copied. */
  private buffer: Buffer = EMPTY
  private owned = false
  /** Weak, so that an idle stream holds nothing. */
  private spare?: WeakRef<Buffer>

  add (piece: Buffer): void {
    if (this.length === 0) {
      this.buffer = piece
    } else {
      if (!this.owned || this.length + piece.length > this.buffer.length) { this.grow(this.length + piece.length) }
      this.buffer.set(piece, this.length)
    }
    this.length += piece.length
  }

  take (): Buffer {
    const message = this.owned ? this.buffer.subarray(0, this.length) : this.buffer
    this.buffer = EMPTY
    this.length = 0
    this.owned = false
    return message
  }

  private grow (needed: number): void {
    const spare = this.spare?.deref()
    const larger = spare !== undefined && spare.length >= needed ? spare : Buffer.allocUnsafeSlow(2 * needed)
    this.buffer.copy(larger, 0, 0, this.length)
    if (larger !== spare) { this.spare = new WeakRef(larger) }
    this.buffer = larger
    this.owned = true
  }
}
