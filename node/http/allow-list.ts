import { BlockList, isIPv6 } from 'node:net'
import { readRange } from './settings.ts'

/** Tests an address against ranges. An IPv4 range also holds its addresses as a dual-stack socket reports them. */
export function allowList (ranges: string[]): (address: string) => boolean {
  const list = new BlockList()
  for (const { address, prefix, family } of ranges.flatMap(text => readRange(text) ?? [])) { list.addSubnet(address, prefix, family) }
  return address => list.check(address, isIPv6(address) ? 'ipv6' : 'ipv4')
}
