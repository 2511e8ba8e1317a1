import { useEffect } from 'preact/hooks'
import { Icon } from './icon.tsx'
import type { ComponentChildren, VNode } from 'preact'

interface PageProps {
  title: string
  /** The list that this page is one item of. */
  within?: { title: string, href: string }
  lead?: ComponentChildren
  aside?: ComponentChildren
  children: ComponentChildren
}

export function Page ({ title, within, lead, aside, children }: PageProps): VNode {
  useEffect(() => { document.title = `${title} · Agent-Reach` }, [title])
  return (
    <>
      <header class='page-head'>
        <div>
          {within !== undefined && <a class='within' href={within.href}>← {within.title}</a>}
          <h1>{title}</h1>
          {lead !== undefined && <p class='lead'>{lead}</p>}
        </div>
        {aside !== undefined && <div class='row'>{aside}</div>}
      </header>
      {children}
    </>
  )
}

export function Card ({ title, aside, children }: { title?: string, aside?: ComponentChildren, children: ComponentChildren }): VNode {
  return (
    <section class='card' aria-label={title}>
      {title !== undefined && <header><h2>{title}</h2><div class='row'>{aside}</div></header>}
      {children}
    </section>
  )
}

/** Leaves out the facts that are undefined. */
export function Facts ({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class='facts'>
      {Object.entries(facts).map(([name, value]) => value !== undefined && <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}
    </dl>
  )
}

export function Tile ({ label, value, note, isBad = false }: { label: string, value: string, note?: ComponentChildren, isBad?: boolean }): VNode {
  return (
    <div class='card tile' role='group' aria-label={label}>
      <span class='muted'>{label}</span>
      <strong class={isBad ? 'bad' : undefined}>{value}</strong>
      <small>{note}</small>
    </div>
  )
}

export function Brand (): VNode {
  return <div class='brand'><Icon name='overview' />Agent-Reach</div>
}
