import { MISSED_PROBES } from '../../protocols/alerts.ts'
import { maskText } from '../../protocols/masking.ts'
import { wrongAnnounce } from '../../protocols/relay.ts'
import type { Concern, Troubles } from '../../protocols/alerts.ts'
import type { Interest, NearName } from '../../protocols/directory.ts'
import type { Credential } from '../../protocols/membership/credential.ts'

function about (kind: Concern['kind'], { id, name, tenant }: Credential, message: string): Concern {
  return { id: `${kind}/${id}`, kind, tenant, agent: { id, name }, message }
}

export function missedProbes (credential: Credential, reason = ''): Concern {
  return about('missed-probes', credential, `"${credential.name}" has missed ${MISSED_PROBES} probes in a row: ${maskText(reason)}.`)
}

export function expiring (credential: Credential): Concern {
  const { name, expires } = credential
  return about('expiring-credential', credential, `the credential of "${name}" ends at ${new Date(expires).toISOString()}, and it has not renewed it. Check its clock, and its token file if it has one.`)
}

export function missing ({ tenant, capability }: Interest, asker: string, [near]: NearName[]): Concern {
  const guess = near === undefined ? '' : ` Was it renamed to "${near.capability}"?`
  return { id: `missing-capability/${tenant}/${capability}`, kind: 'missing-capability', tenant, capability, message: `"${asker}" called "${capability}", which nobody in tenant "${tenant}" provides.${guess}` }
}

/** `providerOf` finds a member that has the capability, so that a made-up report raises nothing. */
export function reported ({ deadLetters, breakers, addresses }: Troubles, from: Credential, providerOf: (id: string, capability: string) => Credential | undefined): Concern[] {
  return [
    ...addresses.length === 0 ? [] : [about('wrong-address', from, wrongAnnounce(from, addresses.slice(0, 4), true).message)],
    ...breakers.flatMap(({ capability, provider }) => {
      const credential = providerOf(provider, capability)
      if (credential === undefined) { return [] }
      const concern = about('open-breaker', credential, `"${capability}" on "${credential.name}" keeps failing, so "${from.name}" has opened its breaker.`)
      return { ...concern, id: `${concern.id}/${capability}`, capability }
    }),
    ...deadLetters.map(({ task, capability, error }) => (
      { ...about('dead-letter', from, `task ${task} for "${capability}" is a dead letter (${error}). See \`reach tasks show ${task}\`.`), id: `dead-letter/${task}`, capability, task }
    ))
  ]
}
