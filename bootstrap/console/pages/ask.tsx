import { useState } from 'preact/hooks'
import { post } from '../api.ts'
import { Decision } from '../asking/decision.tsx'
import { shortId } from '../format.ts'
import { SELDOM, useAction, useLive } from '../hooks.ts'
import { Field, Form } from '../parts/controls.tsx'
import { Card, Page } from '../parts/layout.tsx'
import { Empty, Loaded, Loading, Problem } from '../parts/states.tsx'
import type { IntentExplanation } from '../../../protocols/catalog.ts'
import type { AgentReport } from '../../interface.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

async function explain (agent: AgentReport, text: string): Promise<{ agent: AgentReport, intent: IntentExplanation }> {
  return { agent, intent: await post(`agents/${agent.id}/explain-intent`, { text }) }
}

/** The URL only fills the box in. Matching may cost an agent a model's call, which a link from elsewhere must not cause. */
function Box ({ agents, query, onAsk }: Pick<Place, 'query'> & { agents: AgentReport[], onAsk(agent: AgentReport, text: string): void }): VNode {
  const [text, setText] = useState(query.text ?? '')
  const [chosen, choose] = useState(query.agent)
  const ofTenant = agents.filter(({ tenant }) => tenant === (query.tenant ?? 'default'))
  const agent = agents.find(({ id }) => id === chosen) ?? ofTenant.find(({ capabilities }) => capabilities.length === 0) ?? ofTenant[0] ?? agents[0]
  return (
    <Form onSend={() => { onAsk(agent, text) }}>
      <Field label='Intent'>
        <input class='main' required autocomplete='off' placeholder='Say what you need, or type a capability’s name' value={text} onInput={event => { setText(event.currentTarget.value) }} />
      </Field>
      <Field label='As seen from'>
        <select value={agent.id} onChange={event => { choose(event.currentTarget.value) }}>
          {agents.map(({ id, name, tenant }) => <option key={id} value={id}>{name} · {tenant} · {shortId(id)}</option>)}
        </select>
      </Field>
      <button class='primary'>Explain</button>
    </Form>
  )
}

export function Ask ({ query }: Place): VNode {
  const live = useLive<AgentReport[]>('agents', SELDOM)
  const asking = useAction(explain)
  return (
    <Page title='Ask' lead='See where an agent would send an intent, and why. Nothing is called until you say so.'>
      <Card>
        <Loaded live={live}>
          {agents => agents.some(({ state }) => state === 'online')
            ? <Box agents={agents.filter(({ state }) => state === 'online')} query={query} onAsk={(agent, text) => { asking.run(agent, text) }} />
            : <Empty icon='ask' title='No agent is online'>Each agent decides for itself where a call goes, so there must be one to ask.</Empty>}
        </Loaded>
      </Card>
      <Problem error={asking.error} />
      {asking.busy === true && <Card><Loading /></Card>}
      {asking.result !== undefined && <Decision {...asking.result} />}
    </Page>
  )
}
