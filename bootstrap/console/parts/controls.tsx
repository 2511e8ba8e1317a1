import { useState } from 'preact/hooks'
import { refine } from '../place.ts'
import { Icon } from './icon.tsx'
import type { Query } from '../api.ts'
import type { ComponentChildren, VNode } from 'preact'

interface Filter {
  label: string
  /** Its key in the URL's query. */
  name: string
  query: Query
}

/** Each value with its label. */
type Choices = Record<string, string>

export function Search ({ label, name, query }: Filter): VNode {
  const [typed, setTyped] = useState(query[name] ?? '')
  const change = (text: string): void => {
    setTyped(text)
    refine({ [name]: text })
  }
  return (
    <label class='search'>
      <Icon name='search' />
      <input type='search' aria-label={label} placeholder={label} value={typed} onInput={event => { change(event.currentTarget.value) }} />
      <kbd aria-hidden='true'>/</kbd>
    </label>
  )
}

export function Select ({ label, name, query, choices }: Filter & { choices: Choices }): VNode {
  const options = Object.entries(choices).sort(([a], [b]) => Number(b === '') - Number(a === ''))
  return (
    <select aria-label={label} value={query[name] ?? ''} onChange={event => { refine({ [name]: event.currentTarget.value }) }}>
      {options.map(([value, text]) => <option key={value} value={value}>{text}</option>)}
    </select>
  )
}

/** Nothing, in a network of one tenant. */
export function TenantSelect ({ among, query }: { among: Array<{ tenant: string }>, query: Query }): VNode | null {
  const tenants = new Set(among.map(({ tenant }) => tenant))
  if (tenants.size < 2 && query.tenant === undefined) { return null }
  return <Select label='Tenant' name='tenant' query={query} choices={{ '': 'All tenants', ...Object.fromEntries([...tenants].map(tenant => [tenant, tenant])) }} />
}

export function Tabs ({ label, name, query, choices }: Filter & { choices: Choices }): VNode {
  return (
    <div class='tabs' role='group' aria-label={label}>
      {Object.entries(choices).map(([value, text]) => (
        <button key={value} type='button' aria-pressed={value === (query[name] ?? '')} onClick={() => { refine({ [name]: value }) }}>{text}</button>
      ))}
    </div>
  )
}

export function Field ({ label, children }: { label: string, children: ComponentChildren }): VNode {
  return <label class='field'><span>{label}</span>{children}</label>
}

export function Form ({ onSend, children }: { onSend(fields: Query): void, children: ComponentChildren }): VNode {
  const send = (event: SubmitEvent): void => {
    event.preventDefault()
    const fields = [...new FormData(event.target as HTMLFormElement)].map(([name, value]) => [name, String(value).trim()])
    onSend(Object.fromEntries(fields.filter(([, value]) => value !== '')))
  }
  return <form class='form' onSubmit={send}>{children}</form>
}

/** For what cannot be undone: the first press only asks. */
export function Confirm ({ label, question, onConfirm }: { label: string, question: string, onConfirm(): void }): VNode {
  const [isAsking, setAsking] = useState(false)
  const press = (): void => {
    setAsking(!isAsking)
    if (isAsking) { onConfirm() }
  }
  return <button class={isAsking ? 'danger' : undefined} aria-live='polite' onClick={press} onBlur={() => { setAsking(false) }}>{isAsking ? question : label}</button>
}
