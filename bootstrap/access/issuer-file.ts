import { resolve } from 'node:path'
import { z } from 'zod'
import { duration } from '../../node/duration.ts'
import { claimRules } from '../../node/http/claims.ts'
import { jwtSetting } from '../../node/http/jwt-settings.ts'
import { JwtVerifier } from '../../node/http/jwt.ts'
import { checkSettings, pathSetting, settings } from '../../node/options.ts'
import { pathFrom, readUsersFile } from '../../node/users-file.ts'
import { parseYaml } from '../../node/yaml.ts'
import { CREDENTIAL_LIFE, DAY, MINUTE } from '../../protocols/limits.ts'
import { plainName } from '../../protocols/names.ts'
import { CertificateVerifier } from './certificates.ts'
import type { IssuerOptions, X509Options } from './interface.ts'
import type { Issuer } from './issuers.ts'
import type { Platform } from '../../node/platform/platform.ts'

const LIFE_RULE = 'must be from 2 minutes to 7 days'

function issuersSchema (time: z.ZodType<number>): z.ZodType<Record<string, IssuerOptions>> {
  return z.record(plainName, settings({
    jwt: jwtSetting.optional(),
    x509: settings({ ca: pathSetting, ...claimRules }).optional(),
    life: time.pipe(z.number().min(2 * MINUTE, LIFE_RULE).max(CREDENTIAL_LIFE, LIFE_RULE)).optional()
  }).refine(({ jwt, x509 }) => (jwt === undefined) !== (x509 === undefined), 'must have either jwt or x509'))
}

function open ({ jwt, x509, life = DAY }: IssuerOptions, locate: (path: string) => string, platform: Platform): Issuer {
  const anchored = <Given>(given: Given): Given | string => typeof given === 'string' ? locate(given) : given
  if (jwt !== undefined) {
    const verifier = new JwtVerifier({ ...jwt, keys: anchored(jwt.keys), ca: anchored(jwt.ca), bearerFile: anchored(jwt.bearerFile) }, platform)
    return { kind: 'jwt', realm: jwt.issuer, claims: jwt.claims ?? {}, life, verify: async proof => proof.kind === 'jwt' ? verifier.verify(proof.token) : undefined }
  }
  const { ca, claims, require } = x509 as X509Options
  const named = { name: 'subject.CN', ...claims }
  const verifier = new CertificateVerifier({ ca: anchored(ca), claims: named, require }, platform)
  return { kind: 'x509', realm: '', claims: named, life, verify: async (proof, peer, hub) => proof.kind === 'x509' ? verifier.verify(proof, peer, hub) : undefined }
}

/** From a path or the parsed object. Paths in a file are taken from its own folder. */
export function openIssuers (given: unknown, platform: Platform): Map<string, Issuer> {
  const issuers = typeof given === 'string'
    ? parseYaml(issuersSchema(duration), readUsersFile('the issuers file', given, platform.storage), given)
    : checkSettings(issuersSchema(z.number()), given, 'createHub: issuers')
  const locate = (path: string): string => typeof given === 'string' ? pathFrom(given, path) : resolve(path)
  return new Map(Object.entries(issuers).map(([name, options]) => [name, open(options, locate, platform)]))
}
