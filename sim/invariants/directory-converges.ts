import type { Invariant } from './invariant.ts'
import type { AgentReport, Hub } from '../../bootstrap/interface.ts'
import type { Life } from '../life.ts'

function difference ({ state, node, provided, withdrawn }: Life, listed: AgentReport | undefined): string | undefined {
  if (state !== 'running') { return listed?.state === 'online' ? `${node.label} as online, though it has ${state}` : undefined }
  if (listed?.state !== 'online') { return `${node.label} as ${listed?.state ?? 'unknown'}, though it is running` }
  const missing = [...provided.keys()].find(name => !listed.capabilities.includes(name))
  const stale = listed.capabilities.find(name => withdrawn.has(name))
  return (missing ?? stale) === undefined ? undefined : `${node.label} ${missing === undefined ? `with "${stale}", which it withdrew` : `without "${missing}", which it provides`}`
}

export const directoryConverges: Invariant = {
  promise: 'the directory converges after the faults end',
  watch (world) {
    const revoked = new Set<string | undefined>()
    /** The hub that each agent joined last. */
    const homes = new Map<string, string>()
    return {
      observe (entry) {
        if (entry.event === 'member' && entry.state === 'revoked') { revoked.add(entry.id) }
        if (entry.event === 'hub' && entry.connected) { homes.set(entry.node, entry.id) }
        return undefined
      },
      settled () {
        const hubs = world.lives.filter(({ node, state }) => node.kind === 'hub' && state === 'running' && !revoked.has(node.id))
        const networks = new Map(hubs.map(({ node, handle }) => [node.id, (handle as Hub).network]))
        const agents = world.lives.filter(({ node, state }) => node.kind === 'agent' && state !== 'starting' && state !== 'stopping' && !revoked.has(node.id))
        for (const { node, handle } of hubs) {
          const listed = new Map((handle as Hub).agents().map(report => [report.id, report]))
          // An agent whose hub is still down may know of no other.
          const members = agents.filter(life => networks.get(homes.get(life.node.label)) === networks.get(node.id))
          const wrong = members.map(life => difference(life, listed.get(life.node.id ?? ''))).find(found => found !== undefined)
          if (wrong !== undefined) { return `${node.label} lists ${wrong}` }
        }
      }
    }
  }
}
