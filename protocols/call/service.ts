import type { z } from 'zod'

/** A request and reply of the network's own, carried by the channel like any call. */
export interface Service<Request extends z.ZodType = z.ZodType, Reply extends z.ZodType = z.ZodType> {
  name: `$${string}`
  request: Request
  reply: Reply
}

export function service<Request extends z.ZodType, Reply extends z.ZodType> (name: Service['name'], request: Request, reply: Reply): Service<Request, Reply> {
  return { name, request, reply }
}
