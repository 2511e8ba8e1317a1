import { dot, smallness } from './term-index.ts'
import type { Candidate } from './evidence.ts'

/**
 * A confidence is the product of two fitted probabilities: that the candidate is the one, if any is
 * (a softmax), and that any is (a logistic gate on the leader, which is all that a catalog of one has).
 */
export interface ConfidenceWeights {
  /** By `rankInputs`. */
  rank: number[]
  /** By `gateInputs`. */
  gate: number[]
}

/** The most that a candidate with an objection gets: short of a call, and short of a fallback. */
const CEILING = { doubt: 0.6, contradiction: 0.2 }

const hasNoExamples = ({ profile }: Candidate): number => Number(profile.capability.examples.length === 0)

/** The evidence, then again for a capability with no examples, where names and descriptions count for more. */
export function rankInputs (candidate: Candidate): number[] {
  const bare = hasNoExamples(candidate)
  return candidate.evidence.concat(candidate.evidence.map(value => value * bare))
}

/** The leader's lead and evidence, and its rival's; then again for one with no examples, for a small catalog, and for both. */
export function gateInputs (candidates: Candidate[], shares: number[], capabilities: number): number[] {
  const [[share, leader], second] = shares.map((share, i) => [share, candidates[i]] as const).sort(([a], [b]) => b - a)
  const rival = second?.[1].rivalry ?? leader.rivalry.map(() => 0)
  const inputs = [1, share, -Math.log(1.01 - share) / 4, ...leader.evidence, ...rival]
  const [bare, small] = [hasNoExamples(leader), smallness(capabilities)]
  return [1, bare, small, bare * small].flatMap(scale => inputs.map(value => value * scale))
}

export function softmax (scores: number[]): number[] {
  const top = Math.max(...scores)
  const raised = scores.map(score => Math.exp(score - top))
  const total = raised.reduce((sum, value) => sum + value, 0)
  return raised.map(value => value / total)
}

/** The probability that each candidate is the right one to call. They add up to less than 1. */
export function confidencesOf (candidates: Candidate[], capabilities: number, weights: ConfidenceWeights): number[] {
  if (candidates.length === 0) { return [] }
  const shares = softmax(candidates.map(candidate => dot(rankInputs(candidate), weights.rank)))
  const gate = 1 / (1 + Math.exp(-dot(gateInputs(candidates, shares, capabilities), weights.gate)))
  return candidates.map(({ objection }, i) => Math.min(gate * shares[i], objection === undefined ? 1 : CEILING[objection]))
}
