import { plain } from '../../../protocols/plain.ts'
import { NONE, dateAndTime, fromNow, shortId } from '../format.ts'
import { linkTo } from '../place.ts'
import type { ComponentChildren, VNode } from 'preact'

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'idle' | 'relay'

/** Errors put commands between backticks. */
export function Prose ({ text }: { text: string }): VNode {
  return <>{plain(text, '\n\t').split(/`([^`]+)`/).map((part, index) => index % 2 === 0 ? part : <code key={index}>{part}</code>)}</>
}

export function Badge ({ tone, children }: { tone: Tone, children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>
}

export function When ({ time }: { time: number | string }): VNode {
  const at = new Date(time).getTime()
  return <time title={dateAndTime(at)}>{fromNow(at)}</time>
}

export function Json ({ value }: { value: unknown }): VNode {
  return <pre tabIndex={0}>{plain(JSON.stringify(value, undefined, 2), '\n')}</pre>
}

export function Chips ({ names, most = Infinity, href }: { names: string[], most?: number, href?(name: string): string }): VNode {
  if (names.length === 0) { return <span class='muted'>{NONE}</span> }
  return (
    <span class='chips'>
      {names.slice(0, most).map(name => href === undefined ? <span key={name} class='chip'>{name}</span> : <a key={name} class='chip' href={href(name)}>{name}</a>)}
      {names.length > most && <span class='muted'>+{names.length - most}</span>}
    </span>
  )
}

export function AgentLink ({ agent }: { agent: { id: string, name: string } }): VNode {
  return <a class='name' href={linkTo('agents', agent.id)}>{agent.name}</a>
}

/** For a list in which replicas must be told apart. */
export function Replica ({ agent }: { agent: { id: string, name: string } }): VNode {
  return <><AgentLink agent={agent} /> <small class='mono'>{shortId(agent.id)}</small></>
}

export function Meter ({ share, tone = 'busy' }: { share: number, tone?: Tone }): VNode {
  return <span class={`meter ${tone}`} aria-hidden='true'><i style={{ width: `${100 * share}%` }} /></span>
}
