import { once } from 'node:events'
import { connect } from 'node:net'
import { expect } from 'aegir/chai'
import { listenHttp } from '../../node/http/listen.ts'
import { Events } from '../../protocols/events.ts'
import type { HttpSide } from '../../node/http/listen.ts'
import type { Socket } from 'node:net'

describe('an HTTP side', () => {
  const sockets: Socket[] = []
  let side: HttpSide

  /** Opens one more connection, and resolves to the seconds for which it may idle. */
  async function keptFor (): Promise<number> {
    const socket = connect(Number(new URL(side.url).port), '127.0.0.1')
    sockets.push(socket)
    socket.write('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n')
    const [head] = await once(socket, 'data')
    return Number(/keep-alive: timeout=(\d+)/i.exec(head)?.[1])
  }

  before(async () => { side = await listenHttp(() => new Response(), { host: '127.0.0.1', port: 0 }, new Events()) })
  after(async () => {
    for (const socket of sockets) { socket.destroy() }
    await side.close()
  })

  it('keeps an idle connection for longer than a proxy does, until half its room is taken', async () => {
    const seconds = []
    while (seconds.length < 513) { seconds.push(await keptFor()) }
    expect(seconds).to.deep.equal([...Array(512).fill(75), 5])
  })
})
