import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { HubStatus } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

function counts (tally: Record<string, number>): string {
  const parts = Object.entries(tally).map(([name, count]) => `${count} ${name}`)
  return parts.length === 0 ? 'none' : parts.join(', ')
}

export function register (program: Command): void {
  withHub(program.command('status').description('show the hub and the size of its network'))
    .action(action(async ({ output, hub }) => {
      const { default: ms } = await import('ms')
      const client = await hub()
      const status = await client.get<HubStatus>('status')
      await output.report(status, async () => output.table([], [
        ['network', status.network],
        ['hub', status.id],
        ...status.addresses.map(address => ['address', address]),
        ['http', client.url],
        ['root key', status.holdsRootKey ? 'held here; `reach root --help` says how to keep it elsewhere' : 'not held here'],
        ['uptime', ms(status.uptime, { long: true })],
        ['members', `${status.members}, and ${status.revoked} revoked`],
        ['agents', counts(status.agents)],
        ...status.hubs.length === 0 ? [] : [['joined here', status.joined]],
        ...status.hubs.map(({ id, connected }) => ['other hub', `${id}, ${connected ? 'connected' : 'out of reach'}`]),
        ...status.relays.map(({ id, name, state }) => ['other relay', `${name}, ${id}, ${state}`]),
        ['DHT servers', status.dhtServers.length],
        ['capabilities', status.capabilities],
        ...status.lookAlikes.map(({ tenant, names }) => ['look alike', `${names.join(', ')} (tenant ${tenant})`]),
        ...status.outsideVocabulary.map(({ tenant, names }) => ['outside the vocabulary', `${names.join(', ')} (tenant ${tenant})`]),
        ['relay', counts({ ...status.relay })],
        ['refusals', counts(status.refusals)]
      ]))
    }))
}
