import { checkIsHub } from '../../protocols/membership/trust.ts'
import { EXPLAIN, INSPECT } from '../../protocols/routing.ts'
import type { Router } from './router.ts'
import type { Services } from '../member/services.ts'

const LOOK = 'look at how an agent routes'

/** Lets an operator, through a hub, see what this agent sees. */
export function serveInspection (services: Services, router: Router): void {
  services.provide(EXPLAIN, async ({ capability, session, ...wanted }, from) => {
    checkIsHub(from, LOOK)
    return router.explain(capability, wanted, session)
  })
  services.provide(INSPECT, (_, from) => {
    checkIsHub(from, LOOK)
    return router.inspect()
  })
}
