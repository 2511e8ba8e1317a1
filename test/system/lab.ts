import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { TestProcess } from '../fixtures/process.ts'

/** How Linux's NAT is told to be each kind. Left alone it keeps ports, and in a range it reuses the mapping that a port has. */
const MASQUERADE = { cone: '', 'port-changing': 'to :10000-20000', symmetric: 'random' }

export type Kind = keyof typeof MASQUERADE | 'public'

/** A documentation range, in namespaces that have no route to anything else. */
export const HUB_HOST = '203.0.113.1'

/** A small internet of network namespaces: a bridge that holds the hub, and hosts on it or behind routers. It needs root. */
export class Lab {
  private readonly prefix = `reach-${randomBytes(4).toString('hex')}`
  private readonly folder = mkdtempSync(join(tmpdir(), 'reach-lab-'))
  private readonly namespaces: string[] = []
  private readonly processes: TestProcess[] = []
  private readonly subnets = new Map<string, number>()
  private wires = 1

  constructor () {
    process.on('exit', this.remove).on('SIGINT', this.interrupted).on('SIGTERM', this.interrupted)
    this.add('hub')
    this.bridge('hub', HUB_HOST)
  }

  addHost (name: string, kind: Kind): void {
    const number = this.subnets.size + 10
    const edge = kind === 'public' ? name : `${name}-router`
    this.subnets.set(name, number)
    this.add(edge)
    this.plug(edge, `203.0.113.${number}`, 'hub')
    // As on the internet, what is sent to a private address vanishes.
    this.ip(edge, `route add default via ${HUB_HOST}`)
    if (kind === 'public') { return }
    this.bridge(edge, `10.0.${number}.1`)
    this.run(edge, ['sh', '-c', 'echo 1 > /proc/sys/net/ipv4/ip_forward'])
    this.nft(edge, `table ip router {
      chain out { type nat hook postrouting priority srcnat; oifname uplink meta l4proto tcp masquerade ${MASQUERADE[kind]}; }
      chain in { type filter hook input priority filter; iifname uplink drop; }
      chain through { type filter hook forward priority filter; iifname uplink ct state != { established, related } drop; }
    }`)
    this.addNeighbour(name, name, 2)
  }

  /** A host behind the router of another. */
  addNeighbour (name: string, of: string, number = 3): void {
    const subnet = `10.0.${this.subnets.get(of)}`
    this.add(name)
    this.plug(name, `${subnet}.${number}`, `${of}-router`)
    this.ip(name, `route add default via ${subnet}.1`)
  }

  /** Runs Node on a host, with a `REACH_HOME` of that host's own. */
  node (host: string, args: string[], env: Record<string, string> = {}): TestProcess {
    const started = new TestProcess('ip', ['netns', 'exec', this.namespace(host), process.execPath, ...args], { env: { REACH_HOME: join(this.folder, host), ...env } })
    this.processes.push(started)
    return started
  }

  async withHubFirewalled<T> (work: () => Promise<T>): Promise<T> {
    this.nft('hub', 'table ip cut { chain in { type filter hook input priority 0; policy drop; }; chain out { type filter hook output priority 0; policy drop; }; }')
    try {
      return await work()
    } finally {
      this.nft('hub', 'delete table ip cut')
    }
  }

  readonly remove = (): void => {
    process.off('exit', this.remove).off('SIGINT', this.interrupted).off('SIGTERM', this.interrupted)
    for (const started of this.processes.splice(0)) { void started.kill() }
    for (const name of this.namespaces.splice(0)) { execFileSync('ip', ['netns', 'delete', name]) }
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 })
  }

  private readonly interrupted = (): void => { process.exit(1) }

  private namespace (host: string): string {
    return `${this.prefix}-${host}`
  }

  private add (host: string): void {
    execFileSync('ip', ['netns', 'add', this.namespace(host)])
    this.namespaces.push(this.namespace(host))
    this.ip(host, 'link set lo up')
  }

  private bridge (host: string, address: string): void {
    this.ip(host, 'link add switch up type bridge', `address add ${address}/24 dev switch`)
  }

  private plug (host: string, address: string, into: string): void {
    const port = `port${this.wires++}`
    this.ip(into, `link add ${port} type veth peer name uplink netns ${this.namespace(host)}`, `link set ${port} master switch up`)
    this.ip(host, `address add ${address}/24 dev uplink`, 'link set uplink up')
  }

  private ip (host: string, ...commands: string[]): void {
    execFileSync('ip', ['-netns', this.namespace(host), '-batch', '-'], { input: commands.join('\n') })
  }

  private nft (host: string, rules: string): void {
    this.run(host, ['nft', rules])
  }

  private run (host: string, command: string[]): void {
    execFileSync('ip', ['netns', 'exec', this.namespace(host), ...command])
  }
}
