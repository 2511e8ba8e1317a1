import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { readPlace, refine } from '../place.ts'
import { Icon } from './icon.tsx'
import type { Query } from '../api.ts'
import type { ComponentChildren, Ref, VNode } from 'preact'

interface Filter {
  label: string
  /** Its key in the URL's query. */
  name: string
  query: Query
}

/** Each value with its label. */
type Choices = Record<string, string>

/** A box that the operator types in freely, and that follows the URL when that changes, as by Back or the menu. */
function useBox (name: string, query: Query): Ref<HTMLInputElement> {
  const box = useRef<HTMLInputElement>(null)
  // The URL is read afresh, since `query` may be a keystroke behind.
  useLayoutEffect(() => { (box.current as HTMLInputElement).value = readPlace().query[name] ?? '' }, [query[name]])
  return box
}

export function Search ({ label, name, query }: Filter): VNode {
  return (
    <label class='search'>
      <Icon name='search' />
      <input ref={useBox(name, query)} type='search' aria-label={label} placeholder={label} onInput={event => { refine({ [name]: event.currentTarget.value }) }} />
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

/** A filter that waits for its form to be sent. */
export function FilterField ({ label, name, query, hint }: Filter & { hint?: string }): VNode {
  return <Field label={label}><input ref={useBox(name, query)} type='search' name={name} placeholder={hint} /></Field>
}

export function Form ({ onSend, children }: { onSend(fields: Query): void, children: ComponentChildren }): VNode {
  const send = (event: SubmitEvent): void => {
    event.preventDefault()
    const fields = [...new FormData(event.target as HTMLFormElement)].map(([name, value]) => [name, String(value).trim()])
    onSend(Object.fromEntries(fields.filter(([, value]) => value !== '')))
  }
  return <form class='form' onSubmit={send}>{children}</form>
}

/** A button that is `disabled` drops the keyboard's focus. One that is off keeps it. With no `onPress` it sends its form. */
export function Button ({ isOff = false, onPress, children }: { isOff?: boolean, onPress?(): void, children: ComponentChildren }): VNode {
  const press = (event: MouseEvent): void => { if (isOff) { event.preventDefault() } else { onPress?.() } }
  return <button class={onPress === undefined ? 'primary' : undefined} aria-disabled={isOff} onClick={press}>{children}</button>
}

/** For what cannot be undone: the first press only asks, and so does a double click. */
export function Confirm ({ label, question, onConfirm }: { label: string, question: string, onConfirm(): void }): VNode {
  const [isAsking, setAsking] = useState(false)
  const press = ({ detail: clicks }: MouseEvent): void => {
    if (clicks > 1) { return }
    setAsking(!isAsking)
    if (isAsking) { onConfirm() }
  }
  return <button class={isAsking ? 'danger' : undefined} aria-live='polite' onClick={press} onBlur={() => { setAsking(false) }}>{isAsking ? question : label}</button>
}
