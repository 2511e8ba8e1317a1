/** A map that holds `limit` entries, and drops those that were set longest ago. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  constructor (private readonly limit: number, private readonly dropped?: (value: Value) => void) {
    super()
  }

  override set (key: Key, value: Value): this {
    this.delete(key)
    if (this.size >= this.limit) { this.shrink() }
    return super.set(key, value)
  }

  /** Several at a time, since finding a map's first entry means stepping over all that were deleted. */
  private shrink (): void {
    for (const [key, value] of this) {
      if (this.size < this.limit * 63 / 64) { return }
      this.delete(key)
      this.dropped?.(value)
    }
  }
}
