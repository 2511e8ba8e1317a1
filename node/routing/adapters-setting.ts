import { z } from 'zod'
import { messageOf } from '../../protocols/reach-error.ts'
import { ROUTING_DOCUMENT, routingRules } from '../../protocols/routing-rules.ts'
import { lazy } from '../lazy.ts'
import { checkSettings, settings } from '../options.ts'
import { readUsersFile } from '../users-file.ts'
import { adaptersInCel, adaptersInCode } from './adapters.ts'
import type { Adapters } from './adapters.ts'
import type { Events } from '../../protocols/events.ts'
import type { Adapter } from '../interface.ts'
import type { Documents } from '../member/documents.ts'
import type { Storage } from '../platform/storage.ts'

export const adaptersSetting = z.union([z.string().min(1), z.array(z.unknown())], 'must be a list of adapters, or the path of a YAML file').default([])

export function loadAdapters (given: z.output<typeof adaptersSetting>, storage: Storage): Adapter[] {
  if (typeof given !== 'string') { return given.length === 0 ? [] : checkSettings(z.object({ adapters: adaptersInCode }), { adapters: given }, 'createAgent').adapters }
  const { parseYaml } = lazy('./yaml.js')
  return parseYaml(settings({ adapters: adaptersInCel }), readUsersFile('the adapters in', given, storage), given).adapters
}

/** Keeps those of the network's routing file in force. */
export function followSharedAdapters (adapters: Adapters, documents: Documents, events: Events): void {
  documents.follow(ROUTING_DOCUMENT, document => {
    try {
      adapters.setShared(checkSettings(adaptersInCel, routingRules(document).adapters, 'adapters'))
    } catch (err) {
      events.emit('warning', { code: 'INVALID_CONFIG', message: `this agent cannot use the network's new adapters, and keeps those that it had: ${messageOf(err)}` })
    }
  })
}
