import { post, request } from '../api.ts'
import { count } from '../format.ts'
import { useAction, useLive } from '../hooks.ts'
import { Button, Confirm, Field, Form, Tabs } from '../parts/controls.tsx'
import { Card, Page } from '../parts/layout.tsx'
import { Empty, Loaded, Problem } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { Badge, Chips, When } from '../parts/text.tsx'
import { useMay } from '../rights.ts'
import type { InviteReport } from '../../access/interface.ts'
import type { InviteOptions } from '../../interface.ts'
import type { Query } from '../api.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

const HOUR = 3_600_000
const LIVES: Array<[string, NonNullable<InviteOptions['ttl']>]> = [['7 days', 168 * HOUR], ['1 day', 24 * HOUR], ['1 hour', HOUR], ['Never', 'never']]

function optionsOf ({ name, tenant, roles, uses, life, provide }: Query): InviteOptions {
  return { name, tenant, roles: roles?.match(/[^\s,]+/g) ?? [], uses: uses === undefined ? undefined : Number(uses), ttl: LIVES[Number(life)][1], provide: provide === 'yes' }
}

function Made ({ invite }: { invite: string }): VNode {
  const line = `export REACH_INVITE=${invite}`
  const copying = useAction(async () => navigator.clipboard.writeText(line).then(() => 'Copied'))
  return (
    <>
      <pre class='whole' tabIndex={0}>{line}</pre>
      <footer>
        <span role='status'>Whoever holds it can join. The hub keeps no copy, so it is shown this once.</span>
        {isSecureContext && <button onClick={() => { copying.run() }}>{copying.result ?? 'Copy'}</button>}
      </footer>
    </>
  )
}

function NewInvite ({ onMade }: { onMade(): void }): VNode {
  const making = useAction(async (fields: Query) => post<{ invite: string }>('invites', optionsOf(fields)).finally(onMade))
  return (
    <Card title='New invite'>
      <Form onSend={fields => { making.run(fields) }}>
        <Field label='Name'><input name='name' placeholder='any, or worker-*' autocomplete='off' /></Field>
        <Field label='Tenant'><input name='tenant' placeholder='default' /></Field>
        <Field label='Roles'><input name='roles' placeholder='none' /></Field>
        <Field label='Uses'><input name='uses' type='number' min={1} placeholder='any number' /></Field>
        <Field label='Expires'><select name='life'>{LIVES.map(([title], index) => <option key={title} value={index}>{title}</option>)}</select></Field>
        <Field label='May'><select name='provide'><option value='yes'>Call and provide</option><option value='no'>Only call</option></select></Field>
        <Button isOff={making.busy}>Make invite</Button>
      </Form>
      <Problem error={making.error} />
      {making.result !== undefined && <Made invite={making.result.invite} />}
    </Card>
  )
}

const rightsOf = ({ kind, provide }: InviteReport): string => kind === 'agent' && !provide ? 'caller' : kind

export function Invites ({ query }: Place): VNode {
  const live = useLive<InviteReport[]>(query.show === 'all' ? 'invites' : 'invites?state=open')
  const revoking = useAction(async (id: string) => request('DELETE', `invites/${encodeURIComponent(id)}`).then(live.refresh))
  const [mayInvite, mayRevoke] = [useMay('invite'), useMay('admin')]
  return (
    <Page title='Invites' lead='Nobody joins without one. Revoking an invite keeps the members that it has admitted.' aside={<Tabs label='Show' name='show' query={query} choices={{ '': 'Open', all: 'All' }} />}>
      {mayInvite && <NewInvite onMade={() => { live.refresh() }} />}
      <Problem error={revoking.error} />
      <Card>
        <Loaded live={live}>
          {invites => (
            <Table
              label='Invites'
              rows={invites}
              keyOf={({ id }) => id}
              empty={<Empty icon='invites' title='No invite is open'>Make one here, or with <code>reach invite</code>.</Empty>}
              columns={[
                { title: 'Admits', order: ({ name }) => name, cell: invite => <><span class='name'>{invite.name === '*' ? 'any name' : invite.name}</span> <small>{rightsOf(invite)}</small></> },
                { title: 'Tenant', order: ({ tenant }) => tenant, cell: ({ tenant }) => tenant },
                { title: 'Roles', kind: 'wide', cell: ({ roles }) => <Chips names={roles} most={4} /> },
                { title: 'State', order: ({ state }) => state, cell: ({ state }) => <Badge tone={state === 'open' ? 'good' : 'idle'}>{state}</Badge> },
                { title: 'Used', kind: 'number', order: ({ used }) => used, cell: ({ used, uses }) => uses === null ? count(used) : `${count(used)} of ${count(uses)}` },
                { title: 'Made', order: ({ created }) => created, cell: ({ created, by }) => <><When time={created} /> <small>by {by}</small></> },
                { title: 'Expires', order: ({ expires }) => expires ?? undefined, cell: ({ expires }) => expires === null ? 'never' : <When time={expires} /> },
                { title: 'Id', cell: ({ id }) => <small class='mono'>{id}</small> },
                { title: 'Action', kind: 'number', cell: ({ id, state }) => mayRevoke && state === 'open' && <Confirm label='Revoke' question='Really revoke?' onConfirm={() => { revoking.run(id) }} /> }
              ]}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  )
}
