import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { CapabilityReport } from '../../bootstrap/interface.ts'
import type { Output } from '../output.ts'
import type { Command } from 'commander'

function brief (description = ''): string {
  return description.trim().split('\n')[0].replace(/^(.{77}).{4,}$/su, '$1...')
}

async function describe ({ name, tenant, description, examples = [], idempotent = false, timeout, providers, input, output: result }: CapabilityReport, output: Output): Promise<void> {
  await output.table([], [
    ['name', name],
    ['tenant', tenant],
    ...(description?.split(/\r?\n/) ?? []).map((line, index) => [index === 0 ? 'description' : '', line]),
    ...examples.map(example => ['example', example]),
    ['idempotent', idempotent ? 'yes' : 'no'],
    ...timeout === undefined ? [] : [['timeout', `${timeout} ms`]],
    ...providers.map(provider => ['provider', [provider.name, provider.id, provider.version, JSON.stringify(provider.attributes)].filter(part => part !== undefined && part !== '{}').join(' ')])
  ])
  for (const [title, schema] of Object.entries({ input, output: result })) {
    if (schema === undefined) { continue }
    await output.lines('', `${title} schema`)
    await output.json(schema)
  }
}

export function register (program: Command): void {
  const capabilities = program.command('capabilities').description('list what the agents can do, or show one capability')

  withHub(capabilities.command('list', { isDefault: true }).description('list the capabilities that have a provider online')
    .option('--tenant <tenant>', 'only those of this tenant'))
    .action(action(async ({ settings: { tenant }, output, hub }) => {
      const reports = await (await hub()).get<CapabilityReport[]>('capabilities', { tenant })
      await output.report(reports, async () => {
        if (reports.length === 0) { return output.note('No agent provides anything now.') }
        return output.table(['NAME', 'TENANT', 'PROVIDERS', 'DESCRIPTION'], reports.map(report => [report.name, report.tenant, report.providers.length, brief(report.description)]))
      })
    }))

  withHub(capabilities.command('get').description('show a capability, with its schemas and providers')
    .argument('<name>')
    .option('--tenant <tenant>', 'which tenant, if several provide it'))
    .action(action(async ({ args: [name], settings: { tenant }, output, hub }) => {
      const report = await (await hub()).get<CapabilityReport>(`capabilities/${encodeURIComponent(name)}`, { tenant })
      await output.report(report, async () => describe(report, output))
    }))
}
