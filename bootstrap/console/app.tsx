import { useLayoutEffect } from 'preact/hooks'
import { request } from './api.ts'
import { useAction, useWindow } from './hooks.ts'
import { Login } from './pages/login.tsx'
import { Loading } from './parts/states.tsx'
import { session } from './session.ts'
import { Shell } from './shell.tsx'
import type { VNode } from 'preact'

async function logIn (secret: string): Promise<void> {
  const { token } = await request<{ token: string }>('POST', 'session', { token: secret })
  session.begin(token)
}

export function App (): VNode {
  const token = useWindow('storage', session.read)
  const login = useAction(logIn)

  useLayoutEffect(() => {
    // A link may also be pasted into a tab that has the console open.
    const followLink = (): void => {
      const code = /^#login=([\w-]+)/.exec(location.hash)?.[1]
      if (code === undefined) { return }
      history.replaceState(null, '', '#/')
      login.run(code)
    }
    followLink()
    addEventListener('hashchange', followLink)
    return () => { removeEventListener('hashchange', followLink) }
  }, [])

  if (login.busy === true) { return <div class='gate'><Loading /></div> }
  return token === undefined ? <Login login={login} /> : <Shell key={token} />
}
