import { z } from 'zod'

// One agent for each carrier. All provide the same capabilities, and each knows only its own parcels.
export const carrier = parcels => async agent => {
  await agent.provide('parcel.track', { input: z.object({ parcel: z.string() }), idempotent: true }, ({ parcel }) => {
    // `expected` says that this is an answer, and no sign of ill health.
    if (!Object.hasOwn(parcels, parcel)) { throw Object.assign(new Error(`${parcel} is not ours`), { expected: true }) }
    return parcels[parcel]
  })
  await agent.provide('parcel.collect', { input: z.object({ order: z.number(), item: z.string() }) }, ({ item }) => `${agent.name} collects the ${item}`)
}
