import { X509Certificate, createPrivateKey } from 'node:crypto'
import { ReachError, messageOf } from '../../protocols/reach-error.ts'
import type { Storage } from '../platform/storage.ts'
import type { KeyObject } from 'node:crypto'

/** A file that a setting names. `what` is for messages, which never quote the file. */
export function readNamedFile (storage: Storage, path: string, what: string): string {
  let text
  try {
    text = storage.read(path)
  } catch (cause) {
    throw new ReachError('INVALID_CONFIG', `cannot read ${what} ${path}: ${messageOf(cause)}.`, { cause })
  }
  if (text === undefined) { throw new ReachError('INVALID_CONFIG', `${what} ${path} does not exist.`) }
  // This takes a byte order mark too.
  return text.trim()
}

/** Every certificate in a PEM file, in order. There is at least one. */
export function readCertificates (storage: Storage, path: string): X509Certificate[] {
  const blocks = readNamedFile(storage, path, 'the certificate file').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)
  if (blocks === null) { throw new ReachError('INVALID_CONFIG', `${path} holds no certificate. It must be PEM, which starts with "-----BEGIN CERTIFICATE-----".`) }
  try {
    return blocks.map(block => new X509Certificate(block))
  } catch (cause) {
    throw new ReachError('INVALID_CONFIG', `a certificate in ${path} is damaged: ${messageOf(cause)}.`, { cause })
  }
}

/** A certificate with its intermediates, and the private key that belongs to it. */
export function readKeyPair (storage: Storage, certPath: string, keyPath: string): { chain: X509Certificate[], key: KeyObject } {
  const chain = readCertificates(storage, certPath)
  const text = readNamedFile(storage, keyPath, 'the key file')
  let key
  try {
    key = createPrivateKey({ key: text, passphrase: '' })
  } catch (cause) {
    throw new ReachError('INVALID_CONFIG', `${keyPath} holds no private key that can be read. It must be PEM, with no passphrase.`, { cause })
  }
  if (!chain[0].checkPrivateKey(key)) { throw new ReachError('INVALID_CONFIG', `the key in ${keyPath} does not belong to the first certificate in ${certPath}.`) }
  return { chain, key }
}

export interface TlsFiles {
  cert?: string
  key?: string
  ca?: string
}

/** Turns paths into the texts that Node's TLS takes, for a server or a client. */
export function readTls (storage: Storage, { cert, key, ca }: TlsFiles): TlsFiles {
  if ((cert === undefined) !== (key === undefined)) {
    throw new ReachError('INVALID_CONFIG', cert === undefined ? `the key ${key} needs its certificate too.` : `the certificate ${cert} needs its key too.`)
  }
  const pair = cert === undefined || key === undefined ? undefined : readKeyPair(storage, cert, key)
  return {
    cert: pair?.chain.join(''),
    key: pair?.key.export({ type: 'pkcs8', format: 'pem' }).toString(),
    ca: ca === undefined ? undefined : readCertificates(storage, ca).join('')
  }
}
