import { withHub } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Policy, PolicyReview } from '../../bootstrap/policy/interface.ts'
import type { PolicyBody } from '../../protocols/policy.ts'
import type { Output } from '../output.ts'
import type { Command } from 'commander'

async function policyIn (path: string): Promise<PolicyBody> {
  const [{ readPolicy }, { systemPlatform }] = await Promise.all([import('../../bootstrap/policy/policy-file.ts'), import('../../node/platform/system.ts')])
  return readPolicy(path, systemPlatform().storage)
}

async function report (applied: boolean, { policies }: Policy, { warnings }: PolicyReview, output: Output): Promise<void> {
  const count = (key: 'rules' | 'quotas'): number => policies.reduce((sum, section) => sum + (section[key]?.length ?? 0), 0)
  const counts = { tenants: policies.length, rules: count('rules'), quotas: count('quotas') }
  await output.report({ applied, ...counts, warnings }, async () => output.lines(
    `${applied ? 'Applied' : 'Checked'} ${Object.entries(counts).map(([name, count]) => `${name}: ${count}`).join(', ')}`,
    ...warnings.map(warning => `Warning: ${warning}`)
  ))
}

export function register (program: Command): void {
  const policy = program.command('policy').description('set who may call, provide, publish and subscribe')

  withHub(policy.command('check')
    .summary('check a policy file, and change nothing')
    .description('Check a policy file, and change nothing. It needs no hub, but only a hub knows which names invites have fixed.')
    .argument('<file>', 'YAML, with a list of policies'))
    .action(action(async ({ args: [path], settings, output, hub }) => {
      const [file, { warningsOf }, { codeOf }] = await Promise.all([policyIn(path), import('../../bootstrap/policy/warnings.ts'), import('../../protocols/reach-error.ts')])
      const review = await hub().then(async client => client.post<PolicyReview>('policy/check', file)).catch((err: unknown) => {
        if (codeOf(err) !== 'UNREACHABLE' || settings.url !== undefined) { throw err }
        output.note('No hub runs here, so names were not checked against invites.')
        return { warnings: warningsOf(file) }
      })
      await report(false, file, review, output)
    }))

  withHub(policy.command('apply')
    .summary('replace the network\'s policy')
    .description('Replace the network\'s policy. The hub signs it and pushes it to every member.')
    .argument('<file>', 'YAML, with a list of policies'))
    .action(action(async ({ args: [path], output, hub }) => {
      const file = await policyIn(path)
      await report(true, file, await (await hub()).post<PolicyReview>('policy', file), output)
    }))

  withHub(policy.command('show').description('print the policy in force, as `apply` takes it'))
    .action(action(async ({ output, hub }) => {
      const file = await (await hub()).get<Policy>('policy')
      await output.report(file, async () => output.lines(...(await import('yaml')).stringify(file, { lineWidth: 0 }).trimEnd().split('\n')))
    }))
}
