import { EventEmitter, once } from 'node:events'

// A trip that publishes its input, and ends when the provider has published it back.
export async function thereAndBack (name, subscribe, publish) {
  const arrivals = new EventEmitter()
  await subscribe(`back.${name}`, data => { arrivals.emit('data', data) })
  return async input => {
    const [[answer]] = await Promise.all([once(arrivals, 'data'), publish(`there.${name}`, input)])
    return answer
  }
}
