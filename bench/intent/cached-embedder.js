import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { localEmbedder } from '../../dist/node/intent/index.js'

// The local embedder. If VECTOR_CACHE names a file, its vectors are kept there, which saves minutes on later runs.
export function cachedEmbedder () {
  const file = process.env.VECTOR_CACHE
  const model = localEmbedder()
  const lines = file !== undefined && existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : []
  const known = new Map(lines.map(line => JSON.parse(line)).map(([text, bytes]) => [text, new Float32Array(Uint8Array.from(Buffer.from(bytes, 'base64')).buffer)]))
  return {
    close: model.close,
    async embed (texts, options) {
      const missing = texts.filter(text => !known.has(text))
      const vectors = missing.length === 0 ? [] : await model.embed(missing, options)
      missing.forEach((text, i) => {
        known.set(text, Float32Array.from(vectors[i]))
        if (file !== undefined) { appendFileSync(file, `${JSON.stringify([text, Buffer.from(known.get(text).buffer).toString('base64')])}\n`) }
      })
      return texts.map(text => known.get(text))
    }
  }
}
