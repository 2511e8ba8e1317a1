import { z } from 'zod'
import { Claims } from './discovery/claims.ts'
import { lazy } from './lazy.ts'
import { checkSettings } from './options.ts'
import { stopOf } from './stop-agent.ts'
import { outreachOf } from './workflows/outreach.ts'
import type { AgentParts } from './agent-parts.ts'
import type { Agent, TopicListener, Workflow } from './interface.ts'
import type { Task } from './tasks/interface.ts'
import type { Outreach } from './workflows/outreach.ts'

/** A thin front: each verb hands over to the part that owns it. None uses `this`, so each can be passed around alone. */
export function agentOf (parts: AgentParts): Agent {
  const { platform, events, identity, member, discovery, reachability, provider, rater, verbs, tasks, topics, sessions, observatory } = parts
  const { asking, tracer } = verbs
  const resumable = new Set<string>()
  const stop = stopOf(parts)
  let claims: Claims | undefined

  return {
    id: member.id,
    name: identity.name,
    get tenant () { return identity.credential.tenant },

    provide: async (name: string, options: unknown, handler?: unknown) => (
      provider.provide(typeof options === 'function' && handler === undefined ? { name, options: {}, handler: options } : { name, options: options ?? {}, handler })
    ),
    withdraw: async name => provider.withdraw(name),
    claim: onLost => (claims ??= new Claims({ clock: platform.clock, identity, discovery, policy: member.policy, stopped: member.stopped })).open(onLost),

    call: (capability, input, options) => verbs.call(capability, input, options),
    stream: (capability, input, options) => verbs.stream(capability, input, options),
    notify: (capability, input, options) => verbs.notify(capability, input, options),
    fanout: (capability, input, options) => verbs.fanout(capability, input, options),
    find: async (capability, options) => verbs.find(capability, options),
    explain: async (capability, options) => verbs.explain(capability, options),
    rate: async (capability, provider, score) => rater.rate({ capability, provider, score }),
    session: id => sessions.open(id),

    match: async (text, options) => asking.match(text, options),
    ask: (async (text, input, options) => asking.ask(text, input, options)) as Agent['ask'],
    capabilities: async options => asking.list(options),
    explainIntent: async (text, options) => asking.explain(text, options),
    confirm: async (text, capability, options) => asking.confirm(text, capability, options),

    submit: (capability, input, options) => tasks.submit(capability, input, options),
    task: async <Output>(id: string) => await tasks.task(id) as Task<Output>,
    tasks: tasks.control,
    sql: async <Found>(text: string, values?: readonly unknown[]) => await tasks.sql(text, values) as Found[],
    // `through` is for a recording or a replay.
    workflow: async <Output>(definition: unknown, through?: (direct: Outreach) => Outreach) => {
      const outreach = typeof through === 'function' ? through(outreachOf(parts)) : outreachOf(parts)
      return await lazy('./workflows/workflow.js').openWorkflow(definition, { id: member.id, platform, tasks, outreach, tracer, sessions, resumable }) as Workflow<Output>
    },

    publish: (topic, data, options) => topics.publish(topic, data, options),
    subscribe: async (pattern, listener, options) => topics.subscribe(pattern, listener as TopicListener, options),
    broadcast: async (topic, data, options) => topics.broadcast(topic, data, options),

    peers: () => member.peers().filter(({ kind }) => kind === 'agent').map(({ kind, ...peer }) => peer),
    diagnose: async agent => reachability.diagnose(checkSettings(z.string().max(256).optional(), agent, 'diagnose')),
    on: (event, listener) => events.on(event, listener),
    stats: () => ({ calls: member.caller.pending, runs: member.callee.budget.calls, refusals: { ...events.refusals } }),
    metrics: async () => observatory.metrics(),
    get url () { return observatory.url },
    get isReady () { return observatory.isReady },

    stop,
    [Symbol.asyncDispose]: async () => stop()
  }
}
