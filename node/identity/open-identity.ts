import { hash } from 'node:crypto'
import { join, resolve } from 'node:path'
import { readInvite, unwrapped } from '../../protocols/membership/invite.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { Database, unusable } from '../database.ts'
import { AGENT_FORMAT, Identity, storedNetwork } from './identity.ts'
import { localHub, localHubs } from './local-hub.ts'
import { ProofFiles } from './proof-files.ts'
import type { ProofOptions } from './proof-files.ts'
import type { Invite } from '../../protocols/membership/invite.ts'
import type { Platform } from '../platform/platform.ts'
import type { Storage } from '../platform/storage.ts'

const MAX_REPLICAS = 1024
/** Marks a default folder whose agent got in, so that a failed first start matches nothing later. */
const JOINED = 'joined'

interface Place {
  network: string
  tenant: string
}

export interface IdentityOptions extends ProofOptions {
  name: string
  /** Default: agent. */
  kind?: 'agent' | 'relay'
  invite?: string
  dataDir?: string | false
}

function invalid (message: string): ReachError {
  return new ReachError('INVALID_CONFIG', message)
}

function localInvite (storage: Storage, name: string): Invite {
  const hub = localHub(storage)
  if (hub === undefined) {
    throw invalid(`"${name}" has no invite, and no hub runs under ${storage.home}. Start one with \`reach hub\`, or pass an invite from \`reach invite\` as the invite option or REACH_INVITE.`)
  }
  return readInvite(hub.invite)
}

/** Windows allows no colon in a file name. */
function defaultFolder (storage: Storage, { network, tenant }: Place, name: string): string {
  return join(storage.home, 'agents', network, ...[tenant, name].map(part => part.replaceAll(':', '%3A')))
}

/** Where an agent with no invite has been before, or else the hub beside it. */
function findPlace (storage: Storage, name: string): Place {
  const root = join(storage.home, 'agents')
  const joined = storage.list(root)
    .flatMap(network => storage.list(join(root, network)).map(tenant => ({ network, tenant: tenant.replaceAll('%3A', ':') })))
    .filter(place => storage.read(join(defaultFolder(storage, place, name), JOINED)) !== undefined)
  const running = joined.filter(({ network }) => localHubs(storage).some(hub => hub.network === network))
  const matches = running.length > 0 ? running : joined
  if (matches.length > 1) {
    throw invalid(`"${name}" has joined several networks or tenants: ${matches.map(place => defaultFolder(storage, place, name)).join(', ')}. Pass an invite or a dataDir to say which.`)
  }
  return matches[0] ?? localInvite(storage, name)
}

/** Where claims give the tenant, it is not known before a hub has answered, and the file that holds them stands for it. */
function placeOf ({ network, tenant, attestation }: Invite, proofs: ProofFiles): Place {
  return { network, tenant: attestation?.givesTenant === true ? `@${hash('sha256', resolve(proofs.path(attestation))).slice(0, 12)}` : tenant }
}

function lowestFree (storage: Storage, folder: string): Database {
  for (let replica = 0; replica < MAX_REPLICAS; replica++) {
    const database = Database.open(storage, join(folder, String(replica)), AGENT_FORMAT)
    if (database !== undefined) { return database }
  }
  throw invalid(`${MAX_REPLICAS} replicas already run under ${folder}. Give this one a dataDir, or use dataDir: false.`)
}

function checkKind (found: Invite['kind'], kind: Invite['kind'], what: string): void {
  const article = (kind: string): string => kind === 'agent' ? 'an agent' : `a ${kind}`
  if (found !== kind) { throw invalid(`${what} ${article(found)}, not ${article(kind)}. Make one with \`reach invite${kind === 'relay' ? ' --relay' : ''}\`.`) }
}

function checkInvite ({ network, tenant }: Place, place: Place, where: string): void {
  if (network !== place.network || tenant !== place.tenant) {
    throw invalid(`${where} belongs to another network or tenant than the invite at hand. Pass a matching invite, or choose another dataDir.`)
  }
}

function load (database: Database, platform: Platform, { name, kind = 'agent', proofs }: IdentityOptions & { proofs: ProofFiles }, where: string, given?: Invite, place?: Place): Identity {
  const stored = storedNetwork(database)
  const invite = given ?? (stored === undefined ? localInvite(platform.storage, name) : undefined)
  const network = stored ?? invite?.network ?? ''
  if (invite !== undefined) {
    checkKind(invite.kind, kind, given === undefined ? 'with no invite, the hub beside it admits' : 'that invite admits')
    checkInvite(placeOf(invite, proofs), place ?? { ...placeOf(invite, proofs), network }, where)
  }
  const identity = new Identity(database, platform, name, network, proofs, invite)
  const { name: storedName, tenant } = identity.isEnrolled ? identity.credential : { name, tenant: invite?.tenant }
  if (storedName !== name || (tenant !== (invite?.tenant ?? tenant) && invite?.attestation?.givesTenant !== true)) {
    throw invalid(`${where} belongs to "${storedName}" of tenant "${tenant}". Give "${name}" a dataDir of its own.`)
  }
  if (invite === undefined) { checkKind(identity.credential.kind, kind, `it has no invite, and ${where} belongs to`) }
  // An invite says how its own hubs are reached. One on this host may be newer than the invite.
  const beside = localHubs(platform.storage).filter(hub => hub.network === network).flatMap(hub => readInvite(hub.invite).hubs.slice(0, 1))
  identity.learnHubs(beside.filter(({ id }) => invite?.hubs.some(hub => hub.id === id) !== true))
  return identity
}

/** The text of the invite in the options, or else in `REACH_INVITE`, unless that is blank. */
export function givenInvite ({ invite }: { invite?: string }, { env }: Platform): string | undefined {
  return invite ?? (unwrapped(env.REACH_INVITE ?? '') === '' ? undefined : env.REACH_INVITE)
}

/** Finds and locks the agent's data folder, and the invite that it needs, if any. */
export function openIdentity ({ name, kind, dataDir, ...options }: IdentityOptions, platform: Platform): Identity {
  const { storage } = platform
  const text = givenInvite(options, platform)
  const invite = text === undefined ? undefined : readInvite(text)
  const proofs = new ProofFiles(options, platform)
  const place = dataDir === undefined ? (invite && placeOf(invite, proofs)) ?? findPlace(storage, name) : undefined
  const folder = place === undefined ? typeof dataDir === 'string' && resolve(dataDir) : defaultFolder(storage, place, name)
  const database = place === undefined || folder === false ? Database.openOrFail(storage, folder, AGENT_FORMAT) : lowestFree(storage, folder)
  try {
    const identity = load(database, platform, { name, kind, proofs }, `the data folder ${folder}`, invite, place)
    if (place !== undefined) { identity.onEnrolled = () => { storage.write(join(defaultFolder(storage, place, name), JOINED), '') } }
    return identity
  } catch (err) {
    database.close()
    throw unusable(database.path, err)
  }
}
