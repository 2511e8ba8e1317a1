/** A map that holds `limit` entries, and drops the one that was set longest ago. */
export class Recent<Key, Value> extends Map<Key, Value> {
  constructor (private readonly limit: number, private readonly dropped?: (value: Value) => void) {
    super()
  }

  override set (key: Key, value: Value): this {
    this.delete(key)
    if (this.size >= this.limit) {
      const [[oldest, held]] = this
      this.delete(oldest)
      this.dropped?.(held)
    }
    return super.set(key, value)
  }
}
