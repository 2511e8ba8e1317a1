import { ABSENCE, ROLL_CALL } from '../protocols/broadcast/services.ts'
import { matchesTopic } from '../protocols/broadcast/topic.ts'
import type { Directory, Entry } from './directory.ts'
import type { Services } from '../node/member/services.ts'
import type { Clock } from '../protocols/clock.ts'

/** Tells a broadcaster whom to expect. An agent that stops takes its subscriptions off its card, so one that is offline with them has crashed. */
export function serveRollCall (services: Services, directory: Directory, clock: Clock): void {
  services.provide(ROLL_CALL, ({ topic, all }, from) => {
    const isExpected = ({ card: { id, credential, topics }, presence, since }: Entry): boolean => {
      if (credential.kind !== 'agent' || credential.tenant !== from.tenant || id === from.id) { return false }
      if (presence !== 'online' && since < clock.now() - ABSENCE) { return false }
      return (all && presence !== 'offline') || (topics?.subscriptions.some(({ pattern }) => matchesTopic(pattern, topic)) ?? false)
    }
    return [...directory.entries.values()].filter(isExpected).map(({ card: { id, credential: { name } } }) => ({ id, name }))
  })
}
