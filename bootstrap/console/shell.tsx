import { Fragment } from 'preact'
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks'
import { request } from './api.ts'
import { count } from './format.ts'
import { useAction, useLive, useWindow } from './hooks.ts'
import { Icon } from './parts/icon.tsx'
import { Brand, Card, Page } from './parts/layout.tsx'
import { Caution, Empty, Problem } from './parts/states.tsx'
import { Badge } from './parts/text.tsx'
import { linkTo, readPlace } from './place.ts'
import { Rights } from './rights.ts'
import { SECTIONS } from './sections.ts'
import { session } from './session.ts'
import { switchTheme } from './theme.ts'
import type { Place } from './place.ts'
import type { Section } from './sections.ts'
import type { TokenReport } from '../access/interface.ts'
import type { Alert } from '../interface.ts'
import type { VNode } from 'preact'

function Menu ({ current, alerts }: { current?: Section, alerts: number }): VNode {
  return (
    <nav aria-label='Pages'>
      {SECTIONS.map(({ name, title, heading }) => (
        <Fragment key={name}>
          {heading !== undefined && <small>{heading}</small>}
          <a href={linkTo(name)} aria-current={name === current?.name ? 'page' : undefined}>
            <Icon name={name} />{title}{name === 'alerts' && alerts > 0 && <b>{count(alerts)}</b>}
          </a>
        </Fragment>
      ))}
    </nav>
  )
}

/** A page that cannot be drawn leaves the menu working. */
function Content ({ section, place }: { section?: Section, place: Place }): VNode {
  const [fault] = useErrorBoundary() as [Error | undefined, unknown]
  const Shown = place.item === undefined ? section?.list : section?.item
  if (fault !== undefined) { return <Problem error={{ code: fault.name, message: `This page could not be drawn: ${fault.message}` }} /> }
  return Shown === undefined ? <Page title='Not found'><Card><Empty icon='search' title='No such page'>Choose one from the menu.</Empty></Card></Page> : <Shown {...place} />
}

function searchOnSlash (event: KeyboardEvent): void {
  const box = document.querySelector<HTMLElement>('input[type=search], input.main')
  if (event.key !== '/' || box === null || (event.target as Element).matches('input, textarea, select')) { return }
  event.preventDefault()
  box.focus()
}

async function logOut (): Promise<void> {
  await request('DELETE', 'session').finally(session.end)
}

export function Shell (): VNode {
  const place = useWindow('hashchange', readPlace)
  const section = place.page === '' ? SECTIONS[0] : SECTIONS.find(({ name }) => name === place.page)
  const alerts = useLive<Alert[]>('alerts')
  const rights = useLive<TokenReport>('session')
  const leaving = useAction(logOut)
  const main = useRef<HTMLElement>(null)
  const address = `${place.page}/${place.item}`
  const isSilent = [0, 504].includes(rights.error?.status ?? 200)

  useEffect(() => {
    addEventListener('keydown', searchOnSlash)
    return () => { removeEventListener('keydown', searchOnSlash) }
  }, [])

  // After a link is followed, the keyboard goes on from the new page.
  useEffect(() => () => {
    main.current?.focus({ preventScroll: true })
    scrollTo(0, 0)
  }, [address])

  return (
    <div class='shell'>
      <button class='skip' onClick={() => main.current?.focus()}>Skip to the page</button>
      <aside class='side'>
        <Brand />
        <Menu current={section} alerts={alerts.data?.filter(({ cleared }) => cleared === undefined).length ?? 0} />
        <footer>
          <Badge tone={isSilent ? 'bad' : 'good'}>{isSilent ? 'No answer' : 'Live'}</Badge>
          <button title='Switch between light and dark' onClick={switchTheme}><Icon name='theme' /></button>
          <button title='Log out' onClick={() => { leaving.run() }}><Icon name='leave' /></button>
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        {isSilent && <Caution><b>The hub does not answer.</b> What you see may be out of date. Trying again…</Caution>}
        <Rights.Provider value={rights.data}><Content key={address} section={section} place={place} /></Rights.Provider>
      </main>
    </div>
  )
}
