import { agentOptions } from '../../node/agent-options.ts'
import { proofShape } from '../../node/identity/proof-files.ts'
import { addressSetting, checkSettings, settings } from '../../node/options.ts'
import { startAgent } from '../../node/start-agent.ts'
import { telemetryShape } from '../../node/telemetry/observatory.ts'
import { Events } from '../../protocols/events.ts'
import { plainName } from '../../protocols/names.ts'
import { relayMetrics } from '../telemetry/metrics.ts'
import { Switchboard, relayRateSetting } from './switchboard.ts'
import type { Member } from '../../node/member/member.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Relay, RelayOptions } from '../interface.ts'

const relayOptions = settings({
  name: plainName.default('relay'),
  invite: agentOptions.shape.invite,
  listen: addressSetting.refine(addresses => addresses.length > 0, 'a relay must listen somewhere').default(['/ip4/0.0.0.0/tcp/8503']),
  announce: agentOptions.shape.announce,
  dataDir: agentOptions.shape.dataDir,
  ...telemetryShape,
  relayRate: relayRateSetting,
  ...proofShape
})

/** A relay joins as an agent does, so that it renews its credential, hears of revocations and is listed by the same means. */
export async function startRelay (given: RelayOptions, platform: Platform, events = new Events()): Promise<Relay> {
  const { relayRate, ...options } = checkSettings(relayOptions, given, 'createRelay')
  let parts!: { member: Member, switchboard: Switchboard }
  const agent = await startAgent(options, platform, events, async (member, observatory) => {
    parts = { member, switchboard: new Switchboard({ member, events, clock: platform.clock, rate: relayRate }) }
    observatory.ownMetrics = () => relayMetrics(parts.switchboard.load)
    await parts.switchboard.start()
  })
  const { member, switchboard } = parts
  const stop = async (): Promise<void> => agent.stop({ grace: 0 })
  return {
    id: member.id,
    addresses: member.addresses,
    url: agent.url,
    get isReady () { return agent.isReady },
    metrics: () => agent.metrics(),
    status: () => ({ ...switchboard.load, refusals: { ...events.refusals } }),
    on: (event, listener) => events.on(event, listener),
    stop,
    [Symbol.asyncDispose]: stop
  }
}
