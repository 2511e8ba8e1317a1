/** Which steps come before which. Needs that name no step are left out. */
export class Graph {
  /** Each step after all that it needs. */
  readonly order: string[] = []
  /** The first cycle found, from a step round to itself. */
  cycle?: string[]
  private readonly bits = new Map<string, bigint>()
  private readonly ancestors = new Map<string, bigint>()

  constructor (private readonly needs: Map<string, string[]>) {
    for (const name of needs.keys()) { this.bits.set(name, 1n << BigInt(this.bits.size)) }
    for (const name of needs.keys()) { this.visit(name, []) }
  }

  /** Whether `step` needs `earlier`, directly or through others. */
  follows (step: string, earlier: string): boolean {
    return ((this.ancestors.get(step) ?? 0n) & (this.bits.get(earlier) ?? 0n)) !== 0n
  }

  private visit (name: string, path: string[]): void {
    if (this.ancestors.has(name) || !this.needs.has(name)) { return }
    if (path.includes(name)) {
      this.cycle ??= [...path.slice(path.indexOf(name)), name]
      return
    }
    let ancestors = 0n
    path.push(name)
    for (const need of this.needs.get(name) ?? []) {
      this.visit(need, path)
      ancestors |= (this.bits.get(need) ?? 0n) | (this.ancestors.get(need) ?? 0n)
    }
    path.pop()
    this.ancestors.set(name, ancestors)
    this.order.push(name)
  }
}
