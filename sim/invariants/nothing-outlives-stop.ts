import type { Invariant } from './invariant.ts'
import type { Life } from '../life.ts'

function leftover ({ process, node: { host } }: Life): string | undefined {
  const timer = [...process.jobs].find(({ isHeld, isTimer, scope }) => isHeld && isTimer && !scope.isUser)
  if (timer !== undefined) { return `a timer, due at ${Math.round(timer.appointment?.at ?? 0)} ms` }
  return [...host.listeners, ...host.openSockets].some(open => open.process === process) ? 'a socket' : undefined
}

export const nothingOutlivesStop: Invariant = {
  promise: 'no timer or socket outlives stop()',
  watch: world => ({
    stopped () {
      const life = world.nodes.flatMap(({ lives }) => lives).find(life => life.state === 'stopped' && leftover(life) !== undefined)
      return life === undefined ? undefined : `${life.node.label} left ${leftover(life)}`
    }
  })
}
