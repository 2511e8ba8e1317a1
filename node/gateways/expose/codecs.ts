import { Packr } from 'msgpackr'
import { asBuffer } from '../../../protocols/bytes.ts'
import { MAX_VALUE_DEPTH } from '../../../protocols/limits.ts'
import { decode } from '../../../protocols/value/codec.ts'
import { screen } from '../../../protocols/value/screen.ts'
import { parseJson, toJson } from '../../json.ts'
import { fromXml, toXml } from './xml.ts'
import type { Codec } from './interface.ts'

/** Plain MessagePack, which any language reads: none of the extensions that the network's own has. */
const packr = new Packr({ useRecords: false, variableMapSize: true, encodeUndefinedAsNil: true, copyBuffers: true, int64AsType: 'auto' as 'number' })

export function essenceOf (contentType: string): string {
  return contentType.split(';', 1)[0].trim().toLowerCase()
}

function textOf (body: Uint8Array, contentType: string, charset = 'utf-8'): string {
  return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1] ?? charset, { fatal: true }).decode(body)
}

export const CODECS = {
  json: { contentType: 'application/json', encode: value => toJson(value), decode: body => parseJson(body, 'it') },
  xml: {
    contentType: 'application/xml',
    encode: toXml,
    decode: (body, contentType) => fromXml(textOf(body, contentType, /^<\?xml[^>]*encoding=["']([\w-]+)/.exec(asBuffer(body).toString('latin1', 0, 200))?.[1]))
  },
  msgpack: {
    contentType: 'application/msgpack',
    encode: value => Buffer.from(packr.pack(value)),
    decode: body => screen(asBuffer(body), MAX_VALUE_DEPTH) ? decode(body) : packr.unpack(body)
  },
  text: {
    contentType: 'text/plain; charset=utf-8',
    encode (value) {
      if (typeof value === 'string' || value instanceof Uint8Array) { return value }
      throw new Error('it is neither text nor bytes')
    },
    decode: (body, contentType) => textOf(body, contentType)
  }
} satisfies Record<string, Codec>

/** A reply is read as its type says. Where that says little, the codec that the user chose decides. Else it stays text or bytes. */
export function decodeBody (body: Uint8Array, contentType: string, chosen?: Codec): unknown {
  if (body.length === 0) { return undefined }
  const type = essenceOf(contentType)
  if (chosen !== undefined && ['', 'text/plain', 'application/octet-stream', essenceOf(chosen.contentType)].includes(type)) { return chosen.decode(body, contentType) }
  const named = /[/+.-](json|xml|msgpack)$/.exec(type)?.[1] as keyof typeof CODECS | undefined
  if (named !== undefined) { return CODECS[named].decode(body, contentType) }
  return type.startsWith('text/') ? textOf(body, contentType) : body
}
