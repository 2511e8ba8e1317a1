import { denial } from '../../protocols/membership/trust.ts'
import { EXPLAIN, INSPECT } from '../../protocols/routing.ts'
import type { Router } from './router.ts'
import type { Credential } from '../../protocols/membership/credential.ts'
import type { Services } from '../member/services.ts'

function checkIsHub ({ kind }: Credential): void {
  if (kind !== 'hub') { throw denial('stranger', 'only a hub may look at how an agent routes.') }
}

/** Lets an operator, through a hub, see what this agent sees. */
export function serveInspection (services: Services, router: Router): void {
  services.provide(EXPLAIN, async ({ capability, session, ...wanted }, from) => {
    checkIsHub(from)
    return router.explain(capability, wanted, session)
  })
  services.provide(INSPECT, (_, from) => {
    checkIsHub(from)
    return router.inspect()
  })
}
