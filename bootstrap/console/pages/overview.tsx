import { NONE, count, duration, figure, percent, plural, shortId } from '../format.ts'
import { useLive } from '../hooks.ts'
import { Search, Tabs } from '../parts/controls.tsx'
import { Card, Facts, Page, Tile } from '../parts/layout.tsx'
import { Empty, Loaded } from '../parts/states.tsx'
import { Badge, Chips } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import { allServed, isFailing, total } from '../traffic/links.ts'
import { Picture } from '../traffic/picture.tsx'
import { AlertTable } from './alerts.tsx'
import type { Alert, HubStatus } from '../../interface.ts'
import type { Traffic } from '../../telemetry/interface.ts'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

const MOST_ALERTS = 5

function Tiles ({ status: { agents, capabilities }, traffic }: { status: HubStatus, traffic?: Traffic }): VNode {
  const flows = traffic?.flows ?? []
  const served = allServed({ agents: traffic?.agents ?? [], flows })
  const those = (state: 'suspect' | 'offline', tone: string): VNode => {
    const text = `${count(agents[state])} ${state}`
    return agents[state] === 0 ? <>{text}</> : <a class={tone} href={linkTo('agents', undefined, { state })}>{text}</a>
  }
  const relayed = total(flows.filter(({ path }) => path === 'relay'))
  return (
    <div class='tiles'>
      <Tile label='Agents online' value={count(agents.online)} note={<>{those('suspect', 'warn')}, {those('offline', 'busy')}</>} />
      <Tile label='Capabilities' value={count(capabilities)} note='with a provider online' />
      <Tile label='Calls a second' value={traffic === undefined ? NONE : figure(served.rate)} note={traffic && `${count(served.calls)} in the last minute`} />
      <Tile label='Mean latency' value={served.meanMs === 0 ? NONE : duration(served.meanMs)} note='at the providers' />
      <Tile label='Errors' value={percent(served.errors / served.calls)} isBad={isFailing(served)} note={traffic && `${count(served.errors)} failed, ${count(served.lost)} lost`} />
      <Tile label='Relayed' value={percent(relayed.calls / total(flows).calls)} note={traffic?.isPartial === true ? 'of the busiest flows' : 'the rest go direct'} />
    </div>
  )
}

function unlessNone (names: string[]): VNode | undefined {
  return names.length === 0 ? undefined : <Chips names={names} most={12} />
}

function ThisHub ({ status }: { status: HubStatus }): VNode {
  const others = [...status.hubs.map(({ id, connected }) => ({ id, name: `hub ${shortId(id)}`, isUp: connected })), ...status.relays.map(({ id, name, state }) => ({ id, name, isUp: state === 'online' }))]
  return (
    <Card title='This hub'>
      <Facts facts={{
        Network: <span class='mono'>{status.network}</span>,
        Addresses: <Chips names={status.addresses} />,
        Uptime: duration(status.uptime),
        Members: `${count(status.members)}, and ${count(status.revoked)} revoked`,
        Relaying: plural(status.relay.circuits, 'circuit'),
        'Other hubs and relays': others.length === 0 ? undefined : <span class='chips'>{others.map(({ id, name, isUp }) => <Badge key={id} tone={isUp ? 'good' : 'bad'}>{name}{isUp ? '' : ', out of reach'}</Badge>)}</span>,
        'Names that look alike': unlessNone(status.lookAlikes.map(({ names }) => names.join(' ≈ '))),
        'Outside the vocabulary': unlessNone(status.outsideVocabulary.flatMap(({ names }) => names)),
        'Turned away': unlessNone(Object.entries(status.refusals).map(([bound, times]) => `${bound}: ${count(times)}`))
      }}
      />
    </Card>
  )
}

export function Overview ({ query }: Place): VNode {
  const status = useLive<HubStatus>('status')
  const traffic = useLive<Traffic>(query.q === undefined ? 'traffic' : 'traffic?limit=10000')
  const alerts = useLive<Alert[]>('alerts').data?.filter(({ cleared }) => cleared === undefined) ?? []
  const controls = <><Search label='Agent or capability' name='q' query={query} /><Tabs label='View' name='view' query={query} choices={{ '': 'Graph', matrix: 'Matrix' }} /></>
  return (
    <Page title='Overview'>
      <Loaded live={status}>
        {hub => (
          <>
            <Tiles status={hub} traffic={traffic.data} />
            <Card title='Who calls whom' aside={controls}>
              {Object.values(hub.agents).every(agents => agents === 0)
                ? <Empty icon='agents' title='No agent has joined yet'>On this host, <code>createAgent({'{ name }'})</code> joins with no settings. Elsewhere an agent needs <a href={linkTo('invites')}>an invite</a>.</Empty>
                : <Loaded live={traffic}>{data => <Picture traffic={data} query={query} />}</Loaded>}
            </Card>
            {alerts.length > 0 && <Card title='Alerts' aside={<a href={linkTo('alerts')}>See all {count(alerts.length)}</a>}><AlertTable alerts={alerts.slice(0, MOST_ALERTS)} /></Card>}
            <ThisHub status={hub} />
          </>
        )}
      </Loaded>
    </Page>
  )
}
