// What a hub sees of an agent, made of the agent's own parts. It has no libp2p node, database, DHT or handlers.
import '../../dist/protocols/polyfill.js'
import { multiaddr } from '@multiformats/multiaddr'
import { HUB_PATIENCE, HubLink } from '../../dist/node/discovery/hub-link.js'
import { OwnCard } from '../../dist/node/discovery/own-card.js'
import { Publisher } from '../../dist/node/discovery/publisher.js'
import { Identity } from '../../dist/node/identity/identity.js'
import { ProofFiles } from '../../dist/node/identity/proof-files.js'
import { DocumentTrade } from '../../dist/node/member/document-trade.js'
import { Services } from '../../dist/node/member/services.js'
import { systemPlatform } from '../../dist/node/platform/system.js'
import { toEndpoint, toMultiaddr } from '../../dist/node/stack/addresses.js'
import { serveReports } from '../../dist/node/telemetry/reports.js'
import { Telemetry } from '../../dist/node/telemetry/telemetry.js'
import { Callee } from '../../dist/protocols/call/callee.js'
import { Caller } from '../../dist/protocols/call/caller.js'
import { CHANNEL_PROTOCOL } from '../../dist/protocols/channel/wire.js'
import { within } from '../../dist/protocols/clock.js'
import { CHANGED, WATCH } from '../../dist/protocols/directory.js'
import { Events } from '../../dist/protocols/events.js'
import { DIAL_TIMEOUT } from '../../dist/protocols/limits.js'
import { GREETING, Gate } from '../../dist/protocols/membership/gate.js'
import { readInvite } from '../../dist/protocols/membership/invite.js'
import { BareConnection, encrypterFor } from './bare-connection.js'

const platform = systemPlatform()
const { clock, random, network } = platform
const nothing = () => {}
const noDatabase = { setting: nothing, settingOr: (_, make) => make(), set: nothing, run: nothing, all: () => [], durably: nothing }
const noDht = { review: nothing, place: async () => false }

/** Stands where `Member` does, under the product's own hub link and publisher. It knows one hub. */
class LightMember {
  stack = { libp2p: new EventTarget() }
  paths = { connect: () => this.connect(), best: nothing }

  constructor (identity, events) {
    const { documents, trust } = this.identity = identity
    const epoch = random.bytes(12).toString('base64url')
    const hello = () => ({ credential: identity.credential.signed, serves: [], addresses: [], documents: documents.digest })
    const admitted = ({ remotePeer }, theirs) => { this.trade.level(remotePeer.toString(), theirs.documents).catch(nothing) }
    const dialer = { open: (_, how) => this.openChannel(how), hangUp: () => this.connection?.abort(new Error('the hub was silent')), presence: () => 'unknown' }
    this.documents = documents
    this.encrypter = encrypterFor(identity.key, random)
    this.gate = new Gate({ hello, admitted }, trust, clock, events)
    this.caller = new Caller({ clock, random, events, epoch, dialer })
    this.services = new Services(this.caller)
    this.callee = new Callee(clock, events, epoch, (run, input) => this.services.serve(run, input))
    this.trade = new DocumentTrade({ clock, events, documents, services: this.services, isHub: () => false, neighbours: () => [] })
    this.services.provide(CHANGED, () => null)
    this.handlers = {
      [GREETING.protocol]: (stream, connection) => this.gate.answer(stream, connection),
      [CHANNEL_PROTOCOL]: async (stream, connection) => this.callee.accept(stream, await this.gate.greet(connection))
    }
  }

  // The hub dials some members, to choose the DHT's servers.
  async listen () {
    const { local } = await network.listen({ host: '127.0.0.1', port: 0 }, socket => {
      within(clock, DIAL_TIMEOUT, undefined, signal => this.upgrade(socket, 'inbound', signal)).catch(nothing)
    })
    return toMultiaddr(local).toString()
  }

  async connect (fresh = false) {
    if (!fresh && this.connection?.status === 'open') { return this.connection }
    return (this.dialling ??= within(clock, DIAL_TIMEOUT, undefined, signal => this.dial(signal)).finally(() => { this.dialling = undefined }))
  }

  async dial (signal) {
    const [{ id, addresses }] = this.identity.hubs
    const connection = await this.upgrade(await network.connect(toEndpoint(multiaddr(addresses[0])), { signal }), 'outbound', signal)
    connection.addEventListener('close', () => {
      if (this.connection === connection) { this.stack.libp2p.dispatchEvent(new CustomEvent('peer:disconnect', { detail: id })) }
    })
    return (this.connection = connection)
  }

  upgrade (socket, direction, signal) {
    return BareConnection.upgrade(socket, { direction, signal, encrypter: this.encrypter, handlers: this.handlers })
  }

  async openChannel ({ fresh, signal: stopped }) {
    const connection = await this.connect(fresh)
    await this.gate.greet(connection)
    return within(clock, DIAL_TIMEOUT, stopped, signal => connection.newStream(CHANNEL_PROTOCOL, { signal }))
  }
}

// Joins, then publishes `provides`, then watches `watches`, in the three steps that an agent takes.
export async function startLightMember ({ name, invite: text, provides, watches }) {
  const [invite, events, watched] = [readInvite(text), new Events(), []]
  const identity = new Identity(noDatabase, platform, name, invite.network, new ProofFiles({}, platform), invite)
  const member = new LightMember(identity, events)
  const telemetry = new Telemetry({ name, platform, events, member })
  serveReports({ member, telemetry, provider: { provisions: new Map() } })
  const address = await member.listen()
  const card = new OwnCard(identity, clock, () => [address], [])
  const join = async hub => {
    await publisher.join(hub)
    if (watched.length > 0) { await member.services.request(hub, WATCH, { add: watched }, { timeout: HUB_PATIENCE }) }
  }
  const hubLink = new HubLink({ platform, events, member, identity, join, renewed: () => card.touch(), joined: () => publisher.publish(), alone: nothing })
  const publisher = new Publisher({ clock, events, member, identity, hubLink, card, advertiser: noDht, changed: nothing })
  await hubLink.start()
  await publisher.add(provides)
  watched.push({ tenant: invite.tenant, capability: watches })
  await hubLink.ask(WATCH, { add: watched })
  return { telemetry, credential: identity.credential, stop: () => hubLink.stop() }
}
