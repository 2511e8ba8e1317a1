export async function connect (address, name) {
  return (await import(`../../contenders/${name.replace('node:', '')}.js`)).connect(address)
}

export const call = peer => peer.call
export const stream = peer => peer.pieces
/** A request in NATS is one message published each way. */
export const publish = call
