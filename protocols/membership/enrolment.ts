import { z } from 'zod'
import { plainName } from '../names.ts'
import { bytes } from '../signing.ts'
import { proof } from './attestation.ts'
import { Exchange } from './exchange.ts'

const request = z.union([
  z.object({ invite: z.string(), name: plainName, proof: proof.optional() }),
  z.object({ renew: bytes, proof: proof.optional() })
])

export type EnrolmentRequest = z.output<typeof request>

/** All that a stranger can reach: it trades an invite, or a credential that may have lapsed, for a fresh credential. A hub's invite is traded for a certificate. */
export const ENROLMENT = new Exchange('/agent-reach/enrol/1.0.0', request, z.object({ credential: bytes }))
