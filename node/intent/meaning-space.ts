import { dot } from './term-index.ts'

/** Pairs of paraphrases, on unrelated subjects. How an embedder places them shows what its cosines mean. */
const ENGLISH = [
  ['fix the leaking tap in the kitchen', 'can you repair my dripping kitchen faucet'],
  ['how tall do giraffes grow', 'what is the height of an adult giraffe'],
  ['i want to learn to knit a scarf', 'teach me knitting'],
  ['who won the battle of hastings', 'tell me the victor at hastings in 1066'],
  ['my dog keeps barking at night', 'how do i get a noisy puppy to be quiet'],
  ['sharpen these knives', 'please put a new edge on my blunt blades'],
  ['why is the ocean salty', 'explain where the salt in sea water comes from'],
  ['paint the fence green', 'the garden fence needs a coat of green paint']
].flat()
const CHINESE = ['修理厨房漏水的水龙头', '长颈鹿能长多高', '我想学织围巾', '谁打赢了赤壁之战', '我的狗晚上一直叫', '把这些刀磨快', '海水为什么是咸的', '把篱笆刷成绿色']

export const PROBES = [...ENGLISH, ...CHINESE]

/** The cosine of paraphrases is held to this range, so that an embedder that fails the probes is not blown up. */
const PARAPHRASE = { least: 0.4, most: 0.9 }

/** A text this much closer to a centre than the probes are has lost its meaning, as Chinese does in an English model. */
const UNREAD = 0.5

const lengthOf = (vector: Float32Array): number => Math.sqrt(dot(vector, vector))
const minus = (a: Float32Array, b: Float32Array): Float32Array => a.map((value, i) => value - b[i])
const average = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length

export function unit (vector: Float32Array): Float32Array {
  const length = lengthOf(vector)
  return length === 0 ? vector : vector.map(value => value / length)
}

export function sum (vectors: Float32Array[]): Float32Array {
  const total = new Float32Array(vectors[0].length)
  for (const vector of vectors) {
    for (let i = 0; i < total.length; i++) { total[i] += vector[i] }
  }
  return total
}

/**
 * Puts every embedder on one scale. One model gives unrelated texts a cosine of 0.1 and another 0.8, so
 * what all texts share is taken away, and the rest is measured against a paraphrase.
 */
export class MeaningSpace {
  readonly dimensions: number
  private readonly english: Float32Array
  private readonly chinese: Float32Array
  private readonly spread: number
  private readonly paraphrase: number

  /** Takes the vectors of `PROBES`. */
  constructor (probes: Float32Array[]) {
    this.dimensions = probes[0].length
    for (const vector of probes) { this.check(vector) }
    const centreOf = (vectors: Float32Array[]): Float32Array => sum(vectors.map(unit)).map(value => value / vectors.length)
    this.english = centreOf(probes.slice(0, ENGLISH.length))
    this.chinese = centreOf(probes.slice(ENGLISH.length))
    const centred = probes.slice(0, ENGLISH.length).map(vector => minus(unit(vector), this.english))
    this.spread = average(centred.map(lengthOf))
    const cosines = centred.flatMap((vector, i) => i % 2 === 0 ? dot(unit(vector), unit(centred[i + 1])) : [])
    this.paraphrase = Math.min(PARAPHRASE.most, Math.max(PARAPHRASE.least, average(cosines)))
  }

  /** The direction of a text's meaning, or nothing if the embedder could not read it. */
  place (text: string, vector: Float32Array): Float32Array | undefined {
    this.check(vector)
    const [english, chinese] = [this.english, this.chinese].map(centre => minus(unit(vector), centre))
    if (lengthOf(vector) === 0 || Math.min(lengthOf(english), lengthOf(chinese)) <= UNREAD * this.spread + 1e-4) { return undefined }
    return unit(/\p{sc=Han}/u.test(text) ? chinese : english)
  }

  /** About 0 for unrelated texts, and about 1 for paraphrases. */
  nearness (a: Float32Array, b: Float32Array): number {
    return Math.max(0, Math.min(1.5, dot(a, b) / this.paraphrase))
  }

  private check ({ length }: Float32Array): void {
    if (length !== this.dimensions) { throw new Error(`it returned a vector of ${length} numbers after one of ${this.dimensions}`) }
  }
}
