import { plural } from '../format.ts'
import { Icon } from './icon.tsx'
import { Prose } from './text.tsx'
import type { IconName } from './icon.tsx'
import type { Live } from '../hooks.ts'
import type { ComponentChildren, VNode } from 'preact'

export function Empty ({ icon, title, children }: { icon: IconName, title: string, children?: ComponentChildren }): VNode {
  return <div class='empty'><Icon name={icon} /><h3>{title}</h3><p>{children}</p></div>
}

export function Problem ({ error, children }: { error?: { code: string, message: string }, children?: ComponentChildren }): VNode | null {
  if (error === undefined) { return null }
  return <div class='notice bad' role='alert'><Icon name='warning' /><p><b>{error.code}</b> <Prose text={error.message} /></p>{children}</div>
}

export function Caution ({ children }: { children: ComponentChildren }): VNode {
  return <div class='notice warn' role='status'><Icon name='warning' /><p>{children}</p></div>
}

/** The agents that the hub asked in vain. */
export function Silent ({ agents }: { agents: Array<{ name: string }> }): VNode | null {
  return agents.length === 0 ? null : <Caution>{plural(agents.length, 'agent')} did not answer, such as {agents[0].name}, so some of this may be missing.</Caution>
}

export function Loading (): VNode {
  return <div class='loading' role='status' aria-label='Loading'><i /><i /><i /></div>
}

/** Draws what was read, or why it was not. That the hub is silent is said once, above the page. */
export function Loaded<Data> ({ live: { data, error, refresh }, children }: { live: Live<Data>, children(data: Data): ComponentChildren }): VNode {
  if (data === undefined && error === undefined) { return <Loading /> }
  if (error?.status === 403) { return <Empty icon='policy' title='Your token may not see this'><Prose text={error.message} /></Empty> }
  const again = <button onClick={refresh}>Try again</button>
  if (data === undefined) { return <div class='empty' role='alert'><Icon name='warning' /><h3>This could not be shown</h3><p><Prose text={error?.message ?? ''} /></p>{again}</div> }
  return <>{error?.status !== 0 && <Problem error={error}>{again}</Problem>}{children(data)}</>
}
