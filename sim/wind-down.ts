import { LEASE, SECOND } from '../protocols/limits.ts'
import { messageOf } from '../protocols/reach-error.ts'
import type { Referee } from './invariants/referee.ts'
import type { World } from './world.ts'

/** A lease to notice who has gone, and time for the last resent packet. */
const SETTLING = 4 * LEASE
/** libp2p's queues report that they are idle a millisecond late, one after another. */
const LAST_TICKS = 20

function endFaults ({ internet, lives }: World): void {
  internet.links.partitions = []
  internet.links.changeAll({ latency: 1, jitter: 0.5, loss: 0, bandwidth: Infinity })
  for (const host of internet.hosts) { host.skew = 0 }
  for (const { process } of lives) { process.resume() }
}

async function stopAll (world: World): Promise<void> {
  for (const life of world.lives) {
    if (life.state === 'starting') { life.crash() }
  }
  for (const kind of ['agent', 'program', 'hub']) {
    await Promise.all(world.lives.filter(life => life.node.kind === kind && life.isUp).map(async ({ handle }) => handle?.stop({ grace: 0 })))
  }
}

/** Ends a run: lets the network settle, stops every node, and throws the first thing that went wrong. */
export async function windDown (world: World, referee: Referee): Promise<void> {
  const { waits, agenda } = world
  try {
    waits.forgive()
    endFaults(world)
    const deadline = agenda.now + SETTLING
    while (world.failure === undefined && !referee.isSettled && agenda.now < deadline) { await waits.advance(SECOND) }
    referee.check('settled')
    waits.forgive()
    if (world.failure === undefined) {
      await stopAll(world)
      await waits.advance(LAST_TICKS)
      referee.check('stopped')
    }
  } catch (err) {
    world.fail(`the network could not be stopped: ${messageOf(err)}`, err)
  } finally {
    world.close()
  }
  if (world.failure !== undefined) { throw world.failure }
}
