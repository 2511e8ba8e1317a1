/** A queue whose `shift` stays cheap at any length, which an array's does not. */
export class Fifo<T> {
  private items: Array<T | undefined> = []
  private head = 0

  get length (): number {
    return this.items.length - this.head
  }

  get first (): T | undefined {
    return this.items[this.head]
  }

  at (index: number): T | undefined {
    return this.items[this.head + index]
  }

  push (item: T): void {
    this.items.push(item)
  }

  shift (): T | undefined {
    if (this.length === 0) { return undefined }
    const item = this.items[this.head]
    this.items[this.head++] = undefined
    if (this.head >= 256 && 2 * this.head >= this.items.length) {
      this.items = this.items.slice(this.head)
      this.head = 0
    }
    return item
  }

  toArray (): T[] {
    return this.items.slice(this.head) as T[]
  }
}
