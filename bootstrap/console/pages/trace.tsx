import { count, duration } from '../format.ts'
import { useLive } from '../hooks.ts'
import { Card, Facts, Page } from '../parts/layout.tsx'
import { Caution, Loaded, Silent } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { AgentLink, Badge, Prose, When } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import { Path } from '../traffic/figures.tsx'
import type { Trace, TraceSpan } from '../../telemetry/interface.ts'
import type { Column } from '../parts/table.tsx'
import type { Tone } from '../parts/text.tsx'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

type Span = Trace['spans'][number]

const DEEPEST_INDENT = 12
/** A shorter wait is part of every call. */
const NOTABLE_WAIT = 1

const RULE: Column<Span> = { title: 'Rule', cell: ({ rule }) => rule !== undefined && <a class='chip' href={linkTo('policy', undefined, { q: rule })}>{rule}</a> }

export function toneOf ({ error, kind }: TraceSpan): Tone {
  if (error !== undefined) { return 'bad' }
  return ['run', 'attempt', 'message'].includes(kind) ? 'good' : 'busy'
}

export function Outcome ({ span: { error, running } }: { span: TraceSpan }): VNode {
  if (error !== undefined) { return <Badge tone='bad'>{error.code}</Badge> }
  return running === true ? <Badge tone='busy'>running</Badge> : <Badge tone='good'>ok</Badge>
}

function Bar ({ span, whole }: { span: Span, whole: number }): VNode {
  const { offset, ms, waited = 0, kind, error, retries = [], attempt, task, running } = span
  const share = (part: number, of: number): string => `${100 * part / Math.max(of, 1e-9)}%`
  const notes = [
    running === true && 'still running',
    waited >= NOTABLE_WAIT && `${kind === 'run' ? 'queued' : 'waited'} ${duration(waited)}`,
    retries.length > 0 && `retried after ${retries.map(({ provider, code }) => `${code} at ${provider.name}`).join(', ')}`,
    attempt !== undefined && `attempt ${attempt}`
  ].filter(note => note !== false)
  return (
    <>
      <span class={`track ${toneOf(span)}`}><i style={{ marginLeft: `min(${share(offset, whole)}, 100% - 2px)`, width: share(ms, whole), '--waited': share(waited, ms) }} /></span>
      <small>
        {error !== undefined && <span class='bad'><b>{error.code}</b> <Prose text={error.message ?? ''} /> </span>}
        {notes.join(' · ')}
        {task !== undefined && <> <a href={linkTo('tasks', task)}>task</a></>}
      </small>
    </>
  )
}

function Waterfall ({ trace: { spans, ms: whole } }: { trace: Trace }): VNode {
  const legend = <div class='legend'><span class='direct'>at the caller</span><span class='served'>at the provider</span><span class='failing'>failed</span></div>
  return (
    <Card title='Waterfall' aside={legend}>
      <div class='waterfall'>
        <Table
          label='Waterfall'
          isFolding
          rows={spans}
          columns={[
            { title: 'Span', cell: ({ depth, kind, name }) => <span style={{ paddingLeft: `${14 * Math.min(depth, DEEPEST_INDENT)}px` }}><small>{kind}</small> <span class='name'>{name}</span></span> },
            { title: 'Agent', cell: ({ agent, kind, peer }) => <><AgentLink agent={agent} />{kind === 'call' && peer !== undefined && <> <span class='muted'>→</span> <AgentLink agent={peer} /></>}</> },
            { title: 'Path', cell: ({ path }) => path !== undefined && <Path path={path} /> },
            ...spans.some(({ rule }) => rule !== undefined) ? [RULE] : [],
            { title: 'Took', kind: 'number', cell: ({ ms }) => duration(ms) },
            { title: `From 0 to ${duration(whole)}`, kind: 'wide', cell: span => <Bar span={span} whole={whole} /> }
          ]}
        />
      </div>
    </Card>
  )
}

export function OneTrace ({ item = '' }: Place): VNode {
  const live = useLive<Trace>(`traces/${encodeURIComponent(item)}`, Infinity)
  return (
    <Page title={live.data?.spans[0].name ?? 'Trace'} within={{ title: 'Traces', href: linkTo('traces') }} lead={<span class='mono'>{live.data?.id ?? item}</span>} aside={<button onClick={() => { live.refresh() }}>Refresh</button>}>
      <Loaded live={live}>
        {trace => (
          <>
            <Silent agents={trace.silent} />
            {trace.isPartial && <Caution>It has more spans than the {count(trace.spans.length)} that are shown.</Caution>}
            <Card>
              <Facts facts={{
                Outcome: <Outcome span={trace.spans[0]} />,
                Took: duration(trace.ms),
                Began: <When time={trace.start} />,
                Spans: count(trace.spans.length),
                Failed: count(trace.spans.filter(({ error }) => error !== undefined).length),
                Agents: count(new Set(trace.spans.map(({ agent }) => agent.id)).size)
              }}
              />
            </Card>
            <Waterfall trace={trace} />
          </>
        )}
      </Loaded>
    </Page>
  )
}
