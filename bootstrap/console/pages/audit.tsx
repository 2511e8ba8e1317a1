import { plain } from '../../../protocols/plain.ts'
import { withQuery } from '../api.ts'
import { NONE, count, dateAndTime } from '../format.ts'
import { useLive } from '../hooks.ts'
import { FilterField, Form, Select, Tabs } from '../parts/controls.tsx'
import { Card, Page } from '../parts/layout.tsx'
import { Empty, Loaded, Silent } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { AgentLink, Badge, Chips, Prose } from '../parts/text.tsx'
import { refine } from '../place.ts'
import type { AuditKind } from '../../../protocols/audit.ts'
import type { AuditEntry, AuditReport } from '../../access/interface.ts'
import type { Query } from '../api.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

const MOST = 500
const KINDS: Record<AuditKind | '', string> = {
  '': 'Every kind', call: 'Calls', enrolment: 'Enrolments', revocation: 'Revocations', invite: 'Invites', token: 'Tokens', policy: 'Policy', document: 'Documents', request: 'API requests'
}

function What ({ entry: { action, capability, count: times = 1, member, source, kind, rule, details = {}, error } }: { entry: AuditEntry }): VNode {
  const facts = Object.entries({ rule, ...details }).filter(([, value]) => value !== undefined).map(([name, value]) => plain(`${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`))
  return (
    <>
      {action ?? capability} {member !== undefined && <AgentLink agent={member} />}
      {kind === 'call' && <><span class='muted'>at</span> <AgentLink agent={source} />{times > 1 && <small> ×{count(times)}</small>}</>} {facts.length > 0 && <Chips names={facts} most={6} />}
      {error !== undefined && <div class='muted'><Prose text={error} /></div>}
    </>
  )
}

function Entries ({ report: { entries, more, silent } }: { report: AuditReport }): VNode {
  return (
    <>
      <Silent agents={silent} />
      <Table
        label='Audit log'
        isFolding
        rows={entries.toReversed()}
        empty={<Empty icon='audit' title='No entry fits'>Hubs log each change, and providers each call. Only those that are online are asked.</Empty>}
        columns={[
          { title: 'When', cell: ({ at }) => <span class='muted'>{dateAndTime(Date.parse(at))}</span> },
          { title: 'Who', cell: ({ caller, by }) => caller === undefined ? <span class='mono' title={by}>{by?.slice(0, 32) ?? NONE}</span> : <AgentLink agent={caller} /> },
          { title: 'Kind', cell: ({ kind }) => <span class='muted'>{kind}</span> },
          { title: 'What', kind: 'wide', cell: entry => <What entry={entry} /> },
          { title: 'Outcome', cell: ({ outcome }) => <Badge tone={outcome === 'ok' ? 'good' : 'bad'}>{outcome}</Badge> }
        ]}
      />
      {more && <footer><span>These are the newest {MOST}. Narrow the search, or use <code>reach audit</code>, to see older ones.</span></footer>}
    </>
  )
}

/** The log is read only on request, since every agent searches its files for it. */
export function Audit ({ query }: Place): VNode {
  const { caller, capability, kind, outcome } = query
  const live = useLive<AuditReport>(withQuery('audit', { caller, capability, kind, outcome, limit: String(MOST) }), Infinity)
  const search = (fields: Query): void => {
    if (fields.caller === caller && fields.capability === capability) { live.refresh() } else { refine({ caller: fields.caller, capability: fields.capability }) }
  }
  const aside = <><Select label='Kind' name='kind' query={query} choices={KINDS} /><Tabs label='Outcome' name='outcome' query={query} choices={{ '': 'All', failed: 'Failed', DENIED: 'Denied' }} /></>
  return (
    <Page title='Audit' lead='Who did what, from the logs of the hubs and of the agents that are online.' aside={aside}>
      <Card>
        <Form onSend={search}>
          <FilterField label='Member or token' name='caller' query={query} hint='* stands for any text' />
          <FilterField label='Capability' name='capability' query={query} />
          <button class='primary'>Search</button>
        </Form>
      </Card>
      <Card><Loaded live={live}>{report => <Entries report={report} />}</Loaded></Card>
    </Page>
  )
}
