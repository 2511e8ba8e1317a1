import assert from 'node:assert/strict'
import { RELIABILITIES } from '../../protocols/task.ts'
import { scenario } from '../scenario.ts'

const EACH = 60

export default scenario({
  about: 'All five tiers are mixed under load. Every task succeeds, and the three low tiers touch no disk.',
  async run (sim) {
    const [sender, provider] = [await sim.agent({ name: 'sender' }), await sim.agent({ name: 'provider' })]
    for (const reliability of RELIABILITIES) { await provider.provide(reliability, { reliability }, input => input) }
    const run = async (tiers: readonly string[]): Promise<void> => {
      const numbers = Array.from({ length: EACH * tiers.length }, (_, index) => index)
      assert.deepEqual(await Promise.all(numbers.map(async n => (await sender.submit(tiers[n % tiers.length], n)).result())), numbers)
      await sim.advance(1000)
    }
    const onDisk = async (sql: string): Promise<unknown[]> => (await Promise.all([sender, provider].map(async agent => agent.sql<{ n: number }>(sql)))).map(([{ n }]) => n)

    await run(RELIABILITIES)
    assert.deepEqual(await onDisk('SELECT (SELECT count(*) FROM reach_outbox) + (SELECT count(*) FROM reach_inbox) AS n'), [2 * EACH, 2 * EACH])
    const writes = await onDisk('SELECT total_changes() AS n')
    await run(['acknowledged', 'once', 'best-effort'])
    assert.deepEqual(await onDisk('SELECT total_changes() AS n'), writes)
  }
})
