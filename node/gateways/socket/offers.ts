import { isDeepStrictEqual } from 'node:util'
import { quote } from '../../../protocols/field-path.ts'
import { ReachError } from '../../../protocols/reach-error.ts'
import type { Runs } from './runs.ts'
import type { Context, ProvideOptions, Provided } from '../../index.ts'
import type { Caller } from '../core/caller.ts'

interface Offer {
  caller: string
  options: ProvideOptions
  /** The one that has waited longest for a call comes first. */
  holders: Set<Runs>
  provided: Promise<Provided>
}

/** What one agent provides for its sockets. Those of one caller that offer a capability alike are replicas, and share its calls. */
export class Offers {
  private readonly offers = new Map<string, Offer>()

  async add (caller: Caller, name: string, options: ProvideOptions, holder: Runs): Promise<void> {
    caller.rights.check('provide', name)
    const offer = this.offers.get(name) ?? this.open(caller, name, options)
    if (offer.caller !== caller.id || !isDeepStrictEqual(offer.options, options)) {
      const who = offer.caller === caller.id ? 'with other options' : 'for another caller'
      throw new ReachError('INVALID_CONFIG', `this gateway already provides ${quote(name)} ${who}. Stop that program first, or join with a name and an invite of your own.`)
    }
    offer.holders.add(holder)
    await offer.provided.catch(err => {
      if (this.offers.get(name) === offer) { this.offers.delete(name) }
      throw err
    })
  }

  async remove (name: string, holder: Runs): Promise<void> {
    const offer = this.offers.get(name)
    if (offer?.holders.delete(holder) !== true || offer.holders.size > 0) { return }
    const provided = await offer.provided.catch(() => undefined)
    // Another may have come, or this may have been done, in the meantime.
    if (offer.holders.size > 0 || this.offers.get(name) !== offer) { return }
    this.offers.delete(name)
    await provided?.withdraw()
  }

  async removeAll (holder: Runs): Promise<void> {
    await Promise.allSettled([...this.offers.keys()].map(async name => this.remove(name, holder)))
  }

  private open (caller: Caller, name: string, options: ProvideOptions): Offer {
    const holders = new Set<Runs>()
    const handler = async (input: unknown, ctx: Context): Promise<unknown> => {
      let chosen: Runs | undefined
      for (const holder of holders) { if (chosen === undefined || holder.size < chosen.size) { chosen = holder } }
      // A call that waited its turn may outlast the program. One that has come back since can have it.
      const successor = this.offers.get(name)
      chosen ??= successor?.caller === caller.id && isDeepStrictEqual(successor.options, options) ? [...successor.holders].at(0) : undefined
      if (chosen === undefined) { throw new ReachError('UNAVAILABLE', `the program that provided "${name}" has left. The call did not reach it.`) }
      if (holders.delete(chosen)) { holders.add(chosen) }
      return chosen.start(name, options.idempotent === true, input, ctx)
    }
    const offer = { caller: caller.id, options, holders, provided: caller.provide(name, options, handler) }
    this.offers.set(name, offer)
    return offer
  }
}
