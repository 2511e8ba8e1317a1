import { quote } from '../../../protocols/field-path.ts'
import { NO_STORE } from '../../../protocols/task.ts'
import { digest } from '../digest.ts'
import type { View } from './destinations.ts'
import type { Failure } from '../../../protocols/failure.ts'
import type { Reliability } from '../../../protocols/task.ts'
import type { Offer } from '../../discovery/cache.ts'
import type { Sent } from '../store/records.ts'

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2

type Needs = Pick<Sent, 'key' | 'line'>

/** A key or an order held in memory would quietly end with the process, so both need a disk in every tier. */
export function needsDisk (reliability: Reliability | undefined, { key, line }: Needs): boolean {
  return reliability === undefined || reliability === 'durable' || reliability === 'critical' || key !== undefined || line !== undefined
}

/** The store in which a provider would hold a task. Its own folder, and its memory, go by its peer id. */
export function storeOf ({ id, capability }: Offer, task: Needs): string {
  return needsDisk(capability.reliability, task) ? capability.store ?? id : id
}

export function usable ({ adapted }: View, offers: Offer[], task: Needs): Offer[] {
  return offers.filter(offer => storeOf(offer, task) !== NO_STORE && !adapted.includes(offer))
}

/** Why a task can go to none of its providers, however long it waits. */
export function objection (view: View, capability: string, task: Needs): Failure | undefined {
  if (view.forbidden !== undefined) { return view.forbidden }
  if (view.online.length > 0 && usable(view, [...view.online, ...view.absent], task).length === 0) {
    if (view.adapted.includes(view.online[0])) {
      return { code: 'INVALID_CONFIG', message: `"${view.online[0].name}" provides "${capability}" through an adapter, and tasks are not adapted. Use \`call\`, or translate at the provider.` }
    }
    return { code: 'INVALID_CONFIG', message: `"${view.online[0].name}" provides "${capability}" with dataDir: false, so it cannot hold a durable task. Give it a dataDir or a store, or declare a lower reliability.` }
  }
  if (task.key === undefined) { return undefined }
  const holders = usable(view, view.all, task)
  const stores = new Set(holders.map(offer => storeOf(offer, task)))
  if (stores.size < 2 || holders.every(offer => offer.capability.keys === 'per-store')) { return undefined }
  const away = holders.filter(offer => offer.known.presence !== 'online').slice(0, 3).map(({ id }) => id)
  return {
    code: 'INVALID_CONFIG',
    message: `"${capability}" is provided from ${stores.size} stores, and the key ${quote(task.key)} would hold in only one of them. Give its providers one name and one store: 'postgres://…', or declare keys: 'per-store'.${away.length === 0 ? '' : ` Providers count for 3 days after they leave: if ${away.join(', ')} will not return, use \`reach revoke\`.`}`,
    details: { stores: stores.size }
  }
}

/** `turn` spreads tasks over the providers, by their weights. A key always picks the same store among the same ones. */
export function pick (offers: Offer[], task: Sent, turn: number): Offer | undefined {
  const { last, key } = task
  const liked = last === undefined ? offers : offers.filter(offer => (storeOf(offer, task) === last.store) === last.prefer)
  let among = liked.length > 0 ? liked : offers
  if (key !== undefined && among.length > 1) {
    const [, store] = among.map(offer => [digest(key, storeOf(offer, task)), storeOf(offer, task)]).sort()[0]
    among = among.filter(offer => storeOf(offer, task) === store)
  }
  // Multiples of the golden ratio fall evenly, so every short run of turns follows the weights.
  let point = (turn * GOLDEN_RATIO) % 1 * among.reduce((sum, { capability: { weight = 1 } }) => sum + weight, 0)
  return among.find(({ capability: { weight = 1 } }) => (point -= weight) < 0) ?? among[0]
}
