import assert from 'node:assert/strict'
import { Frame } from '../../protocols/call/frames.ts'
import { decode, pack } from '../../protocols/value/codec.ts'
import { BarePeer } from '../bare-peer.ts'
import { answering, failureOf } from '../cast.ts'
import { scenario } from '../scenario.ts'

export default scenario({
  about: 'A newer peer sends unknown fields and frame kinds, and calls go on. An incompatible one gets a clear error.',
  async run (sim) {
    const hub = await sim.hub()
    const provider = await sim.agent(answering('provider', 'work'))
    const newer = await BarePeer.start(sim, hub, 'newer')
    const credential = await newer.enrol(await hub.invite(), 'newer')

    const [, ...signed] = decode(credential) as unknown[]
    const { code, message } = await failureOf(newer.greet(provider.id, Buffer.from(pack([99, ...signed]))))
    assert.equal(code, 'VERSION_MISMATCH')
    assert.match(message, /format 99.*Upgrade/)

    await newer.greet(provider.id, credential, { addedLater: true })
    const unknownFields = [...Array(8).fill(null), { addedLater: true }]
    assert.equal(await newer.send(provider.id, [[[99, 'added later'], { any: 'value' }], [[Frame.CALL, 1, 'work', 0, '', 0, ...unknownFields]]]), provider.id)
  }
})
