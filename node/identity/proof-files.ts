import { sign } from 'node:crypto'
import { MAX_CHAIN, digestFor, possessionMessage } from '../../protocols/membership/attestation.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import { readKeyPair, readNamedFile } from '../http/pem.ts'
import { pathSetting } from '../options.ts'
import type { Proof, ProofSource } from '../../protocols/membership/attestation.ts'
import type { Platform } from '../platform/platform.ts'

/** What fits in an enrolment, beside the invite. */
const MAX_TOKEN = 24_000

/** For an invite that names an issuer. Each file is read again at each start and renewal. */
export interface ProofOptions {
  /** The path of a JWT, such as a Kubernetes service account's. Default: `REACH_TOKEN_FILE`. */
  tokenFile?: string
  /** The path of an X.509 client certificate and its intermediates, in PEM. Default: `REACH_CERT_FILE`. */
  certFile?: string
  /** The path of its private key. Default: `REACH_KEY_FILE`. */
  keyFile?: string
}

export const proofShape = { tokenFile: pathSetting.optional(), certFile: pathSetting.optional(), keyFile: pathSetting.optional() }

const VARIABLES = { tokenFile: 'REACH_TOKEN_FILE', certFile: 'REACH_CERT_FILE', keyFile: 'REACH_KEY_FILE' }

/** Who an organisation says that this agent is. */
export class ProofFiles {
  constructor (private readonly options: ProofOptions, private readonly platform: Platform) {}

  /** Where the token or the certificate is. */
  path (source: ProofSource): string {
    return this.named(source.kind === 'jwt' ? 'tokenFile' : 'certFile', source)
  }

  read (source: ProofSource, peer: string, hub: string): Proof {
    const { storage, clock } = this.platform
    const path = this.path(source)
    if (source.kind === 'jwt') {
      const token = readNamedFile(storage, path, 'the token file')
      // Whatever else the file holds may be another secret, which no hub should see.
      if (token.length > MAX_TOKEN || !/^[\w-]+\.[\w-]+\.[\w-]*$/.test(token)) { throw new ReachError('INVALID_CONFIG', `${path} must hold one JWT of at most ${MAX_TOKEN.toLocaleString('en')} characters, and nothing else.`) }
      return { kind: 'jwt', token }
    }
    const { chain, key } = readKeyPair(storage, path, this.named('keyFile', source))
    const at = clock.now()
    return { kind: 'x509', chain: chain.slice(0, MAX_CHAIN).map(({ raw }) => raw), at, signature: sign(digestFor(key), possessionMessage(peer, hub, at), key) }
  }

  private named (option: keyof ProofOptions, { issuer, kind }: ProofSource): string {
    const path = this.options[option] ?? this.platform.env[VARIABLES[option]]?.trim() ?? ''
    if (path !== '') { return path }
    throw new ReachError('INVALID_CONFIG', `joining takes ${kind === 'jwt' ? 'a token' : 'a certificate and its key'} from the issuer "${issuer}". Name the file with the ${option} option, or ${VARIABLES[option]}.`)
  }
}
