import { duration, percent } from '../cells.ts'
import { withHub, withMember, withSelection } from '../flags.ts'
import { action } from '../invocation.ts'
import { printMatches, registerIntents } from './route-intents.ts'
import type { Agent, CachedCapability, ExplainOptions, Explanation, IntentExplanation, Measures } from '../../node/interface.ts'
import type { SelectionFlags } from '../flags.ts'
import type { Output } from '../output.ts'
import type { Command } from 'commander'

const MEASURES = ['WEIGHT', 'LOAD', 'LATENCY', 'SUCCESS', 'RATING']

function measures ({ weight, load, latency, successRate, rating, raters }: Measures): Array<string | number> {
  return [weight, load, duration(latency), percent(successRate), rating === undefined ? '-' : `${rating.toFixed(1)} (${raters})`]
}

/** Ids share their start, so the end tells replicas apart. */
function label ({ id, name }: { id: string, name: string }): string {
  return `${name} (${id.slice(-6)})`
}

function verdictOf ({ verdict, rules }: NonNullable<Explanation['policy']>): string {
  const steps = rules.map(({ name, action, condition }) => `${action === 'allow' ? 'allowed' : 'denied'} by ${name}${condition === undefined ? '' : ` if ${condition}`}`)
  return `Policy: ${verdict === 'depends' ? 'the input decides: ' : ''}${steps.join('; else ')}.`
}

async function printExplanation ({ policy, candidates, choice, error }: Explanation, output: Output): Promise<void> {
  if (policy !== undefined) { await output.lines(verdictOf(policy), '') }
  if (candidates.length > 0) {
    await output.table(['PROVIDER', 'VERSION', ...MEASURES, 'SHARE', 'VERDICT'], candidates.map(candidate => (
      [label(candidate), candidate.version ?? '-', ...measures(candidate), percent(candidate.share), `${candidate.kept ? 'kept' : 'dropped'}: ${candidate.reason}`]
    )))
    await output.lines('')
  }
  await output.lines(choice === undefined
    ? `The call would fail with ${error?.code}: ${error?.message}`
    : `Choice: ${label(choice)}, since ${choice.reason}. Expected latency: ${choice.expectedLatency === undefined ? 'not measured yet' : duration(choice.expectedLatency)}.`)
}

async function printIntent ({ matches, action, capability, error }: IntentExplanation, output: Output): Promise<void> {
  await printMatches(matches, output)
  await output.lines(...matches.length === 0 ? [] : [''], ...capability === undefined
    ? [`An ask would fail with ${error?.code}: ${error?.message}`]
    : [`An ask would call ${action === 'fallback' ? 'the fallback, ' : ''}${capability}.`, ''])
}

async function simulate (caller: Pick<Agent, 'explain' | 'explainIntent'>, text: string, options: ExplainOptions): Promise<{ intent?: IntentExplanation, explanation?: Explanation }> {
  const { CAPABILITY_NAME } = await import('../../protocols/names.ts')
  const named = CAPABILITY_NAME.test(text) ? await caller.explain(text, options) : undefined
  // A policy denies any word that it does not know, so only what looks like a name counts as one.
  const isDeniedName = named?.policy?.verdict === 'deny' && (/[._:]/.test(text) || !named.policy.rules[0].name.endsWith('#default'))
  if (named !== undefined && (named.candidates.length > 0 || isDeniedName)) { return { explanation: named } }
  const intent = await caller.explainIntent(text, { tenant: options.tenant })
  return { intent, explanation: intent.capability === undefined ? named : await caller.explain(intent.capability, intent.action === 'call' ? options : { session: options.session }) }
}

async function printCache (cache: CachedCapability[], output: Output): Promise<void> {
  if (cache.length === 0) { return output.note('Its cache is empty: it has not called anything yet.') }
  return output.table(['CAPABILITY', 'TENANT', 'PROVIDER', 'STATE', 'SOURCE', 'AGE', ...MEASURES, 'BREAKER'], cache.flatMap(({ capability, tenant, providers }) => (
    providers.length === 0
      ? [[capability, tenant, '(none)', '-', '-', '-', ...MEASURES.map(() => '-'), '-']]
      : providers.map(provider => [
        capability, tenant, label(provider), provider.presence, provider.source, duration(provider.age), ...measures(provider),
        provider.breaker === 'open' ? `open, probe in ${duration(provider.probeIn)}` : provider.breaker
      ])
  )))
}

export function register (program: Command): void {
  const route = program.command('route').description('see and set how calls are routed')

  withMember(withSelection(route.command('simulate').description('show where a call would go and why, without making it')
    .argument('<capability-or-text>', 'a text that names no provided capability is matched as `ask` would match it')
    .option('--caller <name>', 'the live agent whose view to use, by name or peer id (default: a newcomer\'s)')))
    .action(action<SelectionFlags & { caller?: string }>(async ({ args: [text], flags, settings: { tenant }, output, hub, asMember }) => {
      const { caller, to, where, session, providerVersion: version } = flags
      const options = { to, where, session, version, tenant }
      const live = async <Reply>(what: string, query: object): Promise<Reply> => (await hub()).post(`agents/${encodeURIComponent(caller ?? '')}/${what}`, query)
      const { intent, explanation } = await (caller === undefined
        ? asMember(async agent => simulate(agent, text, options))
        : simulate({ explain: async (capability, wanted) => live('explain', { capability, ...wanted }), explainIntent: async () => live('explain-intent', { text, tenant }) }, text, options))
      await output.report({ error: intent?.error, ...explanation, intent }, async () => {
        if (intent !== undefined) { await printIntent(intent, output) }
        if (explanation !== undefined) { await printExplanation(explanation, output) }
      })
    }))

  withHub(route.command('inspect').description('show a live agent\'s cache of providers, and its breakers')
    .argument('<agent>', 'a name or a peer id'))
    .action(action(async ({ args: [agent], output, hub }) => {
      const cache = await (await hub()).get<CachedCapability[]>(`agents/${encodeURIComponent(agent)}/routes`)
      await output.report(cache, async () => printCache(cache, output))
    }))

  registerIntents(route)
}
