import { percent } from '../cells.ts'
import { withBasics, withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { HubStatus, Routing } from '../../bootstrap/interface.ts'
import type { Embedder, Match } from '../../node/interface.ts'
import type { Output } from '../output.ts'
import type { Command } from 'commander'

interface EvalFlags {
  catalog: string
  queries: string
  embedder?: string
  model?: string
  mistakes?: true
}

export async function printMatches (matches: Match[], output: Output): Promise<void> {
  return output.table(['CAPABILITY', 'CONFIDENCE'], matches.map(({ capability, confidence }) => [capability, confidence.toFixed(2)]))
}

async function embedderOf ({ embedder, model }: EvalFlags): Promise<Embedder | undefined> {
  if (embedder === undefined) { return undefined }
  const { localEmbedder, openAiEmbedder } = await import('../../node/intent/index.ts')
  return embedder === 'local' ? localEmbedder() : openAiEmbedder({ baseUrl: embedder, model: model ?? '', apiKey: process.env.REACH_EMBEDDER_KEY })
}

async function routingIn (path: string): Promise<Routing> {
  const [{ readRoutingFile }, { systemPlatform }] = await Promise.all([import('../../bootstrap/routing-file.ts'), import('../../node/platform/system.ts')])
  return readRoutingFile(path, systemPlatform().storage)
}

function registerEval (route: Command): void {
  withBasics(route.command('eval')
    .summary('measure intent matching on your own queries')
    .description('Match each query with a catalog, and print what `ask` would get right, get wrong and abstain from at each threshold. It needs no hub.')
    .requiredOption('--catalog <file>', 'JSON: a list of { name, description, examples }, as `reach capabilities list --json` prints')
    .requiredOption('--queries <file>', 'JSON: a list of { text, expected }, where null expects no call')
    .option('--routing <file>', 'a routing file, for its aliases and synonyms')
    .option('--embedder <url>', '"local", or an OpenAI-compatible endpoint, whose key is REACH_EMBEDDER_KEY')
    .option('--model <name>', 'the endpoint\'s model')
    .option('--mistakes', 'also list the queries whose best match is wrong, surest first'))
    .action(action<EvalFlags>(async ({ flags, settings, output, signal }) => {
      const { evaluate } = await import('../evaluate.ts')
      const naming = settings.routing === undefined ? {} : await routingIn(settings.routing)
      const { mistakes, ...result } = await evaluate(flags, { ...naming, embedder: await embedderOf(flags) }, signal)
      await output.report(flags.mistakes === true ? { ...result, mistakes } : result, async () => {
        await output.lines(`${result.queries} queries, ${result.capabilities} capabilities: the best match is right for ${percent(result.top1)} of those in scope`, '')
        // The figures mean nothing without their headings, so a pipe gets them too.
        await output.table([], [
          ['threshold', 'right', 'wrong', 'abstained', 'calls right', 'in scope called', 'out of scope called'],
          ...result.sweep.map(row => [row.threshold.toFixed(2), row.right, row.wrong, row.abstained, percent(row.precision), percent(row.coverage), percent(row.outOfScopeCalled)])
        ])
        if (flags.mistakes !== true) { return }
        await output.lines('')
        await output.table([], [['confidence', 'matched', 'expected', 'text'], ...mistakes.map(({ confidence, capability, expected, text }) => [confidence.toFixed(2), capability, expected ?? '-', text])])
      })
    }))
}

/** The subcommands of `reach route` that concern intents and the routing file. */
export function registerIntents (route: Command): void {
  registerEval(route)

  withHub(route.command('apply')
    .summary('set the network\'s aliases, synonyms, adapters and vocabulary')
    .description('Replace the network\'s routing file. The hub signs it and pushes it to every member.')
    .argument('<file>', 'YAML, with any of: aliases, synonyms, adapters, vocabulary')
    .option('--dry-run', 'check the file, and change nothing'))
    .action(action<{ dryRun?: true }>(async ({ args: [path], flags, output, hub }) => {
      const routing = await routingIn(path)
      const { aliases, synonyms, adapters, vocabulary } = routing
      const counts = { aliases: Object.keys(aliases).length, synonyms: synonyms.length, adapters: adapters.length, vocabulary: vocabulary?.length ?? null }
      const { outsideVocabulary } = flags.dryRun === true ? { outsideVocabulary: [] } : await (await hub()).post<Pick<HubStatus, 'outsideVocabulary'>>('routing', routing)
      await output.report({ applied: flags.dryRun !== true, ...counts, outsideVocabulary }, async () => output.lines(
        `${flags.dryRun === true ? 'Checked' : 'Applied'} ${Object.entries(counts).map(([name, count]) => `${name}: ${count ?? 'none'}`).join(', ')}`,
        ...outsideVocabulary.map(({ tenant, names }) => `No longer listed in tenant ${tenant}, being outside the vocabulary: ${names.join(', ')}`)
      ))
    }))

  withHub(route.command('show').description('print the network\'s routing file'))
    .action(action(async ({ output, hub }) => {
      const routing = await (await hub()).get<Routing>('routing')
      await output.report(routing, async () => output.lines(...(await import('yaml')).stringify(routing, { lineWidth: 0 }).trimEnd().split('\n')))
    }))
}
