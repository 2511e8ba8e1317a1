import { z } from 'zod'
import { jsonObject } from '../../protocols/card.ts'
import { capabilityName, plainName } from '../../protocols/names.ts'
import { messageOf } from '../../protocols/reach-error.ts'
import { INPUT, decode, encode } from '../../protocols/value/codec.ts'
import { compileMapping, mappingSetting } from '../expressions/mapping.ts'
import { callback, settings } from '../options.ts'
import { Selection, criteriaShape } from './selection.ts'
import type { Candidate } from './candidate.ts'
import type { Call } from '../../protocols/call/call.ts'
import type { Adapter } from '../interface.ts'

const MAX_ADAPTERS = 1000
/** Enough to reshape a list of a hundred thousand records. */
const STEPS = 5_000_000
const INPUT_MAPPING = { variables: ['input'], steps: STEPS }
const OUTPUT_MAPPING = { variables: ['input', 'output'], steps: STEPS }

type Convert = (value: unknown, input: unknown) => unknown

function adapterList (input: z.ZodType, output: z.ZodType): z.ZodType<Adapter[]> {
  const adapter = settings({ capability: capabilityName, caller: plainName.optional(), ...criteriaShape, input: input.optional(), output: output.optional() })
  return z.array(adapter.superRefine((given, context) => {
    if (given.input === undefined && given.output === undefined) { context.addIssue({ code: 'custom', message: 'an adapter needs an input or an output' }) }
    for (const key of ['where', 'version'] as const) {
      try {
        void new Selection({ [key]: given[key] })
      } catch (err) {
        context.addIssue({ code: 'custom', path: [key], message: messageOf(err).replace(`${key}: `, '') })
      }
    }
  })).max(MAX_ADAPTERS) as z.ZodType<Adapter[]>
}

function orFunction (mapping: z.ZodType): z.ZodType {
  return z.union([callback(), z.string(), jsonObject], 'must be a function, a CEL expression, or a map of fields to expressions').superRefine((given, context) => {
    for (const { path, message } of typeof given === 'function' ? [] : mapping.safeParse(given).error?.issues ?? []) { context.addIssue({ code: 'custom', path, message }) }
  })
}

/** An adapter's two sides, as given in code. */
export const conversions = { input: orFunction(mappingSetting(INPUT_MAPPING)), output: orFunction(mappingSetting(OUTPUT_MAPPING)) }

/** Adapters as plain data, from a file or from the network. */
export const adaptersInCel = adapterList(mappingSetting(INPUT_MAPPING), mappingSetting(OUTPUT_MAPPING))

/** Adapters from code, which may hold functions. */
export const adaptersInCode = adapterList(conversions.input, conversions.output)

interface Compiled {
  selection: Selection
  input?: Convert
  output?: Convert
}

export function compileConversion (given: Adapter['output'], side: 'input' | 'output'): Convert | undefined {
  if (given === undefined) { return undefined }
  if (typeof given === 'function') {
    return (value, input) => {
      const converted = given(value, input)
      if (!(converted instanceof Promise)) { return converted }
      converted.catch(() => {})
      throw new Error('it returned a promise, and an adapter must be synchronous.')
    }
  }
  const map = compileMapping(given, side === 'input' ? INPUT_MAPPING : OUTPUT_MAPPING)
  return (value, input) => map({ input: input ?? null, [side]: value ?? null })
}

/** Translates calls for providers that name or measure things differently. The first adapter that fits is used, and the agent's own come first. */
export class Adapters {
  private byCapability = new Map<string, Compiled[]>()

  constructor (private readonly caller: string, private readonly own: Adapter[]) {
    this.setShared([])
  }

  /** Replaces those that the whole network has. They must have passed `adaptersInCel`. */
  setShared (shared: Adapter[]): void {
    const byCapability = new Map<string, Compiled[]>()
    for (const adapter of [...this.own, ...shared].filter(({ caller }) => caller === undefined || caller === this.caller)) {
      const compiled = { selection: new Selection(adapter), input: compileConversion(adapter.input, 'input'), output: compileConversion(adapter.output, 'output') }
      byCapability.set(adapter.capability, [...byCapability.get(adapter.capability) ?? [], compiled])
    }
    this.byCapability = byCapability
  }

  covers (capability: string): boolean {
    return this.byCapability.has(capability)
  }

  find (candidate: Candidate, now: number): Compiled | undefined {
    return this.byCapability.get(candidate.offer.capability.name)?.find(({ selection }) => selection.fault(candidate, now) === undefined)
  }

  /** Readies a call for this provider, or fails it and returns false. */
  fit (call: Call, candidate: Candidate, now: number): boolean {
    call.input = call.request.input
    call.convert = undefined
    const adapter = this.byCapability.size === 0 ? undefined : this.find(candidate, now)
    return adapter === undefined || apply(adapter, call, candidate)
  }
}

function apply ({ input, output }: Compiled, call: Call, { offer }: Candidate): boolean {
  try {
    // Each side gets a copy of its own, which it may change.
    if (input !== undefined) {
      const given = decode(call.request.input)
      call.input = encode(input(given, given), INPUT)
    }
    if (output !== undefined) {
      const given = decode(call.request.input)
      call.convert = value => output(value, given)
    }
    return true
  } catch (cause) {
    call.fail({ code: 'INVALID_INPUT', message: `the input does not fit the adapter for "${offer.capability.name}" on "${offer.name}": ${messageOf(cause)}`, cause })
    return false
  }
}
