import { X509Certificate, verify } from 'node:crypto'
import { mapClaims, unvouched } from '../../node/http/claims.ts'
import { readCertificates } from '../../node/http/pem.ts'
import { MINUTE } from '../../protocols/limits.ts'
import { digestFor, possessionMessage } from '../../protocols/membership/attestation.ts'
import { ReachError } from '../../protocols/reach-error.ts'
import type { X509Options } from './interface.ts'
import type { Vouched } from '../../node/http/claims.ts'
import type { Platform } from '../../node/platform/platform.ts'
import type { Proof } from '../../protocols/membership/attestation.ts'

const SKEW = 10 * MINUTE
const CLIENT_USES = ['1.3.6.1.5.5.7.3.2', '2.5.29.37.0']
/** The extension's identifier, 2.5.29.30, in DER. */
const NAME_CONSTRAINTS = Buffer.from('0603551d1e', 'hex')
/** The extension 2.5.29.19 of a CA, critical or not, up to a path length of one byte. Node does not show that field. */
const PATH_LENGTH = /0603551d13(?:0101..)?040830060101..0201(..)/g

/** Node writes a name that could be misread as a JSON string. */
function alternativeNames ({ subjectAltName = '' }: X509Certificate): Record<'dns' | 'uri' | 'email', string[]> {
  const names = [...subjectAltName.matchAll(/([^:]+):("(?:[^"\\]|\\.)*"|[^,]*)(?:, |$)/gy)]
  const ofType = (wanted: string): string[] => names.filter(([, type]) => type === wanted).map(([, , name]) => name.startsWith('"') ? JSON.parse(name) : name)
  return { dns: ofType('DNS'), uri: ofType('URI'), email: ofType('email') }
}

function hasSigned (issuer: X509Certificate, certificate: X509Certificate): boolean {
  return issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey)
}

/** RFC 5280, 4.2.1.9. A name could imitate the extension, so the least of all that look like it counts. A CA's change of its own key is no step. */
function checkPathLength ([, ...cas]: X509Certificate[]): void {
  let below = 0
  for (const { raw, subject, issuer } of cas) {
    const most = Math.min(...[...raw.toString('hex').matchAll(PATH_LENGTH)].map(([, length]) => parseInt(length, 16)))
    if (below > most) { throw unvouched(`a CA above the certificate allows ${most} intermediates below it, and there are ${below}.`) }
    below += Number(subject !== issuer)
  }
}

/** Checks client certificates under an organisation's CA. The CA's file is read each time, so that it can be replaced. */
export class CertificateVerifier {
  constructor (private readonly options: X509Options, private readonly platform: Platform) {
    if (!readCertificates(platform.storage, options.ca).some(({ ca }) => ca)) { throw new ReachError('INVALID_CONFIG', `${options.ca} holds no certificate of a CA.`) }
  }

  verify ({ chain, at, signature }: Extract<Proof, { kind: 'x509' }>, peer: string, hub: string): Vouched {
    let certificates
    try {
      certificates = chain.map(der => new X509Certificate(der))
    } catch (cause) {
      throw unvouched('the certificate is damaged.', cause)
    }
    const [own] = certificates
    const path = this.pathToCa(certificates)
    checkPathLength(path)
    for (const certificate of path) { this.checkFit(certificate, certificate === own ? 'the certificate' : 'a CA above the certificate') }
    if (!verify(digestFor(own.publicKey), possessionMessage(peer, hub, at), own.publicKey, signature)) { throw unvouched('this peer has not shown that it holds the certificate\'s key.') }
    if (Math.abs(this.platform.clock.now() - at) > SKEW) { throw unvouched('the proof of the certificate\'s key is over 10 minutes off. Check the clocks.') }
    const san = alternativeNames(own)
    // Certificates of workloads, as SPIFFE's, may all have one subject, or none.
    const subject = san.uri[0] ?? (own.subject as string | undefined)?.replaceAll('\n', ',') ?? own.subjectAltName ?? own.fingerprint256
    return { ...mapClaims({ subject: own.toLegacyObject().subject, san }, this.options, 'the certificate'), subject, expires: Date.parse(own.validTo) }
  }

  private pathToCa ([certificate, ...offered]: X509Certificate[], trusted = readCertificates(this.platform.storage, this.options.ca)): X509Certificate[] {
    // A CA that was renewed with the same key may stand in the file beside its old certificate.
    const [ca] = trusted.filter(ca => hasSigned(ca, certificate)).sort((a, b) => Date.parse(b.validTo) - Date.parse(a.validTo))
    if (ca !== undefined) { return [certificate, ca] }
    const above = offered.find(other => hasSigned(other, certificate))
    if (above === undefined) { throw unvouched('the certificate is not under the issuer\'s CA. If there are intermediates, they follow it in its file.') }
    if (above.raw.includes(NAME_CONSTRAINTS)) { throw unvouched('an intermediate has name constraints, which hubs do not apply. List it in the issuer\'s CA file, and restrict names with `require`.') }
    return [certificate, ...this.pathToCa([above, ...offered.filter(other => other !== above)], trusted)]
  }

  /** Node's `keyUsage` is the extended key usage. */
  private checkFit ({ validFrom, validTo, keyUsage = CLIENT_USES }: X509Certificate, what: string): void {
    const now = this.platform.clock.now()
    if (!(now <= Date.parse(validTo))) { throw unvouched(`${what} expired on ${validTo}.`) }
    if (!(now >= Date.parse(validFrom) - MINUTE)) { throw unvouched(`${what} is not valid until ${validFrom}.`) }
    if (!keyUsage.some(use => CLIENT_USES.includes(use))) { throw unvouched(`${what} is not for client authentication.`) }
  }
}
