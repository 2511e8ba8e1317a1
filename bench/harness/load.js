import { deepStrictEqual } from 'node:assert'
import { setTimeout as sleep } from 'node:timers/promises'

// Keeps `inFlight` echo calls going, over `inputs` in turn, until `more(callsStarted)` is false.
// Every answer is matched to its call by id, and the last of each lane is compared in full once the clock has stopped.
export async function echoLoop (call, inputs, inFlight, more) {
  let calls = 0
  async function lane () {
    let input, answer
    while (more(calls)) {
      input = inputs[calls++ % inputs.length]
      answer = await call(input)
      if (answer.id !== input.id) { throw new Error(`call ${input.id} got the answer to call ${answer.id}`) }
    }
    return { input, answer }
  }
  const start = performance.now()
  const lanes = await Promise.all(Array.from({ length: inFlight }, lane))
  const seconds = (performance.now() - start) / 1000
  for (const { input, answer } of lanes) { deepStrictEqual(comparable(answer), comparable(input)) }
  return { calls, perSecond: calls / seconds }
}

// Bytes may come back as a Buffer or as a plain Uint8Array.
function comparable (value) {
  return value?.bytes === undefined ? value : { ...value, bytes: Buffer.from(value.bytes) }
}

// A condition that holds for the next `duration` milliseconds.
export function lasting (duration) {
  const end = performance.now() + duration
  return () => performance.now() < end
}

// The milliseconds that each of a series of echo calls took, with `pause` milliseconds between them.
export async function latencies (call, inputs, { duration, pause = 0 }) {
  const times = []
  await echoLoop(async input => {
    if (pause > 0) { await sleep(pause) }
    const start = performance.now()
    const answer = await call(input)
    times.push(performance.now() - start)
    return answer
  }, inputs, 1, lasting(duration))
  return times
}
