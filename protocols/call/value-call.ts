import { MAX_VALUE_BYTES, MiB } from '../limits.ts'
import { Call } from './call.ts'
import { ItemCredit } from './item-credit.ts'
import type { CallOwner, CallRequest } from './call.ts'
import type { ReachError } from '../reach-error.ts'

/** A call that resolves to one value. A generator's items are gathered into an array. */
export class ValueCall extends Call {
  private gathered?: { items: unknown[], bytes: number, credit: ItemCredit } = undefined

  constructor (request: CallRequest, owner: CallOwner, private readonly resolve: (value: unknown) => void, private readonly throwTo: (error: ReachError) => void) {
    super(request, owner)
  }

  result (value: unknown): void {
    this.settle()
    this.resolve(value)
  }

  item (value: unknown, size: number): void {
    const gathered = this.gathered ??= { items: [], bytes: 0, credit: new ItemCredit(this) }
    this.received++
    gathered.items.push(value)
    // An item costs memory beyond its bytes.
    gathered.bytes += Math.max(size, 16)
    if (gathered.bytes > MAX_VALUE_BYTES) {
      this.fail({ code: 'TOO_LARGE', message: `${this.description} yielded more than ${MAX_VALUE_BYTES / MiB} MiB, the limit for one value. Read it with stream().` })
    } else {
      gathered.credit.read(size)
    }
  }

  end (): void {
    this.result(this.gathered?.items ?? [])
  }

  protected reject (error: ReachError): void {
    this.throwTo(error)
  }
}
