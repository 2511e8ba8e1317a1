import { useEffect, useState } from 'preact/hooks'
import { post } from '../api.ts'
import { duration, percent } from '../format.ts'
import { useAction } from '../hooks.ts'
import { Card } from '../parts/layout.tsx'
import { Empty, Loading, Problem } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { Badge, Meter, Prose, Replica } from '../parts/text.tsx'
import { TrialCall } from './trial-call.tsx'
import type { IntentExplanation } from '../../../protocols/catalog.ts'
import type { Explanation } from '../../../protocols/routing.ts'
import type { AgentReport } from '../../interface.ts'
import type { VNode } from 'preact'

const FEWEST_MATCHES = 3

function Verdict ({ intent: { action, capability } }: { intent: IntentExplanation }): VNode {
  if (action === 'refuse') { return <Badge tone='warn'>would call nothing</Badge> }
  return <Badge tone={action === 'call' ? 'good' : 'busy'}>would {action === 'call' ? 'call' : 'fall back on'} {capability}</Badge>
}

function Providers ({ agent, capability }: { agent: AgentReport, capability: string }): VNode {
  const { run, result, error } = useAction(async () => post<Explanation>(`agents/${agent.id}/explain`, { capability }))
  useEffect(run, [])
  const choice = result?.choice
  return (
    <Card title={`Providers of ${capability}`}>
      <Problem error={error ?? result?.error} />
      {result === undefined && error === undefined && <Loading />}
      {result !== undefined && result.candidates.length > 0 && (
        <Table
          label='Providers'
          rows={result.candidates}
          columns={[
            { title: 'Agent', cell: candidate => <Replica agent={candidate} /> },
            { title: 'Verdict', kind: 'wide', cell: ({ kept, reason }) => <><Badge tone={kept ? 'good' : 'idle'}>{kept ? 'kept' : 'dropped'}</Badge> <span class='muted'>{reason}</span></> },
            { title: 'Share', kind: 'number', order: ({ share }) => share, cell: ({ share }) => percent(share) },
            { title: 'Latency', kind: 'number', order: ({ latency }) => latency, cell: ({ latency }) => duration(latency) },
            { title: 'Success', kind: 'number', cell: ({ successRate }) => percent(successRate) },
            { title: 'Load', kind: 'number', cell: ({ load }) => load }
          ]}
        />
      )}
      {choice !== undefined && <footer><span>The next call goes to <Replica agent={choice} />: {choice.reason}.</span></footer>}
    </Card>
  )
}

/** What an agent makes of an intent. The operator may pick another match, to see its providers or to call it. */
export function Decision ({ agent, intent }: { agent: AgentReport, intent: IntentExplanation }): VNode {
  const [picked, pick] = useState(intent.action === 'call' ? intent.capability : undefined)
  return (
    <div class='halves'>
      <div class='stack'>
        <Card title='Matches' aside={<Verdict intent={intent} />}>
          {intent.error !== undefined && <p class='body muted'><Prose text={intent.error.message} /></p>}
          <Table
            label='Matches'
            rows={intent.matches.filter(({ confidence }, rank) => rank < FEWEST_MATCHES || confidence >= 0.01)}
            empty={<Empty icon='search' title='Nothing matches'>No name, description or example that {agent.name} can see is like those words.</Empty>}
            columns={[
              { title: 'Capability', cell: ({ capability }) => <label class='name choice'><input type='radio' name='match' checked={capability === picked} onChange={() => { pick(capability) }} />{capability}</label> },
              { title: 'Match', kind: 'wide', cell: ({ capability, confidence }) => <Meter share={confidence} tone={capability === intent.capability ? 'good' : 'idle'} /> },
              { title: 'Confidence', kind: 'number', cell: ({ confidence }) => confidence.toFixed(2) }
            ]}
          />
        </Card>
        {picked !== undefined && <Providers key={picked} agent={agent} capability={picked} />}
      </div>
      {picked !== undefined && <TrialCall key={picked} capability={picked} tenant={agent.tenant} />}
    </div>
  )
}
