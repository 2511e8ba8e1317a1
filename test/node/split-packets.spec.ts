import { expect } from 'aegir/chai'
import { TestNetwork } from '../fixtures/network.ts'
import type { Socket } from '../../node/platform/network.ts'

function dribbling (socket: Socket): Socket {
  const attach = socket.attach.bind(socket)
  socket.attach = listener => { attach({ ...listener, data: bytes => { for (const byte of bytes) { listener.data(Uint8Array.of(byte)) } } }) }
  return socket
}

describe('a connection', () => {
  it('carries a call when what it receives comes one byte at a time', async () => {
    const network = new TestNetwork()
    try {
      await network.startHub({ dataDir: false })
      const tcp = network.platform.network
      const caller = await network.agent('caller', { dataDir: false }, { network: { ...tcp, connect: async (to, options) => dribbling(await tcp.connect(to, options)) } })
      await (await network.agent('provider', { dataDir: false })).provide('echo', input => input)
      expect(await caller.call('echo', 'x'.repeat(300))).to.equal('x'.repeat(300))
    } finally {
      await network.stop()
    }
  })
})
