import { post, withQuery } from '../api.ts'
import { NONE, duration, shortId } from '../format.ts'
import { SELDOM, useAction, useLive } from '../hooks.ts'
import { Button, Confirm, Tabs } from '../parts/controls.tsx'
import { Card, Facts, Page } from '../parts/layout.tsx'
import { Empty, Loaded, Problem, Silent } from '../parts/states.tsx'
import { Table } from '../parts/table.tsx'
import { AgentLink, Badge, Prose, When } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import { useMay } from '../rights.ts'
import type { TaskDetail, TaskState, TaskSummary } from '../../../node/tasks/interface.ts'
import type { HubTasks, TaskPlace } from '../../interface.ts'
import type { Action } from '../hooks.ts'
import type { Tone } from '../parts/text.tsx'
import type { Place } from '../place.ts'
import type { VNode } from 'preact'

type Task = TaskSummary & TaskPlace
type Change = Action<[Task, 'retry' | 'cancel'], void>

const MOST = 200
const TONES: Record<TaskState, Tone> = { pending: 'idle', routed: 'busy', delivered: 'busy', processing: 'busy', succeeded: 'good', failed: 'warn', cancelled: 'idle', dead: 'bad' }
const VIEWS = { '': 'All', unfinished: 'Unfinished', succeeded: 'Succeeded', failed: 'Failed', dead: 'Dead letters' }

function State ({ state }: { state: TaskState }): VNode {
  return <Badge tone={TONES[state]}>{state === 'dead' ? 'dead letter' : state}</Badge>
}

function useChange (done: () => void): Change {
  return useAction(async ({ id }, verb) => {
    await post(`tasks/${encodeURIComponent(id)}/${verb}`)
    done()
  })
}

function Controls ({ task, change }: { task: Task, change: Change }): VNode | null {
  if (!useMay('admin') || task.state === 'succeeded') { return null }
  return ['dead', 'failed', 'cancelled'].includes(task.state)
    ? <Button isOff={change.busy} onPress={() => { change.run(task, 'retry') }}>Retry</Button>
    : <Confirm label='Cancel' question='Really cancel?' onConfirm={() => { change.run(task, 'cancel') }} />
}

function Note ({ task: { error, waiting } }: { task: Task }): VNode {
  return <span class='muted'>{error !== undefined && <b>{error.code} </b>}<Prose text={error?.message ?? waiting ?? ''} /></span>
}

/** Both ends list a task. The sender's view is kept, since only it knows the whole story. */
function onceEach (tasks: Task[]): Task[] {
  const sent = new Set(tasks.filter(({ side }) => side === 'sent').map(({ id }) => id))
  return tasks.filter(({ id, side }) => side === 'sent' || !sent.has(id))
}

export function Tasks ({ query }: Place): VNode {
  const live = useLive<Awaited<ReturnType<HubTasks['list']>>>(withQuery('tasks', { state: query.state, agent: query.agent, limit: String(MOST) }), SELDOM)
  const change = useChange(live.refresh)
  const lead = query.agent === undefined ? 'The latest durable work of the agents that are online.' : <>Only those of <a href={linkTo('agents', query.agent)}>one agent</a>. <a href={linkTo('tasks')}>Show everybody’s.</a></>
  return (
    <Page title='Tasks' lead={lead} aside={<Tabs label='State' name='state' query={query} choices={VIEWS} />}>
      <Problem error={change.error} />
      <Card>
        <Loaded live={live}>
          {({ tasks, silent }) => (
            <>
              <Silent agents={silent} />
              <Table
                label='Tasks'
                isFolding
                rows={onceEach(tasks)}
                keyOf={({ id, agent }) => id + agent.id}
                empty={query.state === 'dead'
                  ? <Empty icon='check' title='No dead letters'>A task that runs out of attempts waits here for you to retry it.</Empty>
                  : <Empty icon='tasks' title='No tasks here'>Work that an agent hands over with <code>submit</code> shows here.</Empty>}
                columns={[
                  { title: 'Task', order: ({ capability }) => capability, cell: ({ id, capability }) => <><a class='name' href={linkTo('tasks', id)}>{capability}</a> <small class='mono'>{shortId(id)}</small></> },
                  { title: 'State', order: ({ state }) => state, cell: ({ state }) => <State state={state} /> },
                  { title: 'Agents', cell: ({ side, agent, peer = NONE }) => side === 'sent' ? `${agent.name} → ${peer}` : `${peer} → ${agent.name}` },
                  { title: 'Note', kind: 'wide', cell: task => <span class='clamped'><Note task={task} /></span> },
                  { title: 'Submitted', kind: 'number', order: ({ created }) => created, cell: ({ created }) => <When time={created} /> },
                  { title: 'Action', kind: 'number', cell: task => <Controls task={task} change={change} /> }
                ]}
              />
              {tasks.length === MOST && <footer><span>These are only the newest. Choose a state or an agent, or use <code>reach tasks list</code>, to see older ones.</span></footer>}
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  )
}

export function OneTask ({ item = '' }: Place): VNode {
  const live = useLive<TaskDetail & TaskPlace>(`tasks/${encodeURIComponent(item)}`, SELDOM)
  const change = useChange(live.refresh)
  const aside = live.data !== undefined && <><a class='button' href={linkTo('traces', live.data.traceId)}>Trace</a><Controls task={live.data} change={change} /></>
  return (
    <Page title={live.data?.capability ?? 'Task'} within={{ title: 'Tasks', href: linkTo('tasks') }} lead={<span class='mono'>{item}</span>} aside={aside}>
      <Problem error={change.error} />
      <Loaded live={live}>
        {task => (
          <>
            <Card>
              <Facts facts={{
                State: <State state={task.state} />,
                [task.side === 'sent' ? 'Sender' : 'Provider']: <AgentLink agent={task.agent} />,
                [task.side === 'sent' ? 'Provider' : 'Sender']: task.peer,
                Submitted: <When time={task.created} />,
                Waiting: task.waiting
              }}
              />
              <Problem error={task.error} />
            </Card>
            <Card title='History'>
              <Table
                label='History'
                rows={task.events}
                columns={[
                  { title: 'After', kind: 'number', cell: ({ at }) => duration(Math.max(0, at - task.created)) },
                  { title: 'Event', cell: ({ type, state }) => <Badge tone={TONES[state]}>{type}</Badge> },
                  { title: 'Note', kind: 'wide', cell: ({ note }) => <span class='muted'>{note}</span> }
                ]}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  )
}
