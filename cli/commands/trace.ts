import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Trace, TraceList } from '../../bootstrap/interface.ts'
import type { Command } from 'commander'

interface Flags {
  capability?: string
  agent?: string
  tenant?: string
  failed?: true
  slowest?: true
  limit?: string
}

export function register (program: Command): void {
  withHub(program.command('trace')
    .summary('show where a call went and spent its time, or list recent traces')
    .description('With an id, print that trace as a waterfall. With none, list recent traces. The hub asks the agents that are online.')
    .argument('[id]', 'a trace id, its first 8 digits or more, or a traceparent')
    .optionsGroup('Listing:')
    .option('--capability <name>', 'only traces with a span of this capability or topic')
    .option('--agent <name>', 'only traces through this agent, by name or peer id')
    .option('--tenant <tenant>', 'only traces through this tenant')
    .option('--failed', 'only traces with a span that failed')
    .option('--slowest', 'slowest first, and not newest')
    .option('--limit <count>', 'how many (default: 20)'))
    .action(action<Flags>(async ({ args: [id], flags: { capability, agent, tenant, failed, slowest, limit = '20' }, output, hub }) => {
      const [client, { printTrace, printTraces }] = await Promise.all([hub(), import('../waterfall.ts')])
      const found = id === undefined
        ? await client.get<TraceList>('traces', { capability, agent, tenant, failed: failed && 'true', slowest: slowest && 'true', limit })
        : await client.get<Trace>(`traces/${encodeURIComponent(id === '' ? ' ' : id)}`)
      await output.report(found, async () => 'traces' in found ? printTraces(found, output) : printTrace(found, output))
      if (found.silent.length > 0) { output.note(`${found.silent.length} did not answer, such as "${found.silent[0].name}", so spans may be missing.`) }
    }))
}
