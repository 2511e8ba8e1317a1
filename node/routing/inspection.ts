import { EXPLAIN, INSPECT } from '../../protocols/routing.ts'
import type { Router } from './router.ts'
import type { Services } from '../member/services.ts'

/** Lets an operator, through a hub, see what this agent sees. */
export function serveInspection (services: Services, router: Router): void {
  services.provideToHubs(EXPLAIN, async ({ capability, session, ...wanted }) => router.explain(capability, wanted, session))
  services.provideToHubs(INSPECT, () => router.inspect())
}
