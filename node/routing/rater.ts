import { z } from 'zod'
import { quote } from '../../protocols/field-path.ts'
import { capabilityName, peerId } from '../../protocols/names.ts'
import { RATE, score } from '../../protocols/ratings.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { HUB_PATIENCE } from '../discovery/hub-link.ts'
import { checkSettings } from '../options.ts'
import type { ProviderRef } from './interface.ts'
import type { Router } from './router.ts'
import type { HubLink } from '../discovery/hub-link.ts'
import type { Services } from '../member/services.ts'

const rateArguments = z.object({
  capability: capabilityName,
  provider: z.union([z.string(), z.object({ id: peerId }).transform(({ id }) => id)], 'must be a provider\'s name or peer id, or what onProvider was given'),
  score
})

/** Sends this agent's ratings to its hub, since a provider could not be trusted to keep its bad ones. */
export class Rater {
  constructor (private readonly router: Router, private readonly hubLink: HubLink, private readonly services: Services) {}

  async rate (given: { capability: string, provider: string | Pick<ProviderRef, 'id'>, score: number }): Promise<void> {
    const { hubLink } = this
    const rated = checkSettings(rateArguments, given, 'rate')
    const provider = peerId.safeParse(rated.provider).success ? rated.provider : await this.named(rated.capability, rated.provider)
    await hubLink.connect()
    if (hubLink.hub === undefined) { throw new ReachError('UNREACHABLE', `the rating was not kept, since that takes a hub: ${hubLink.failure?.message ?? 'this agent has stopped.'}`) }
    await this.services.request(hubLink.hub, RATE, { ...rated, provider }, { timeout: HUB_PATIENCE, priority: 'normal' })
  }

  private async named (capability: string, name: string): Promise<string> {
    const offers = await this.router.all(capability, { to: name })
    if (offers.length > 1) { throw new ReachError('INVALID_INPUT', `${offers.length} providers of "${capability}" are named ${quote(name)}. Rate the one that answered, which onProvider gives.`) }
    return offers[0].id
  }
}
