import { Field, Form } from '../parts/controls.tsx'
import { Brand, Card } from '../parts/layout.tsx'
import { Problem } from '../parts/states.tsx'
import type { Action } from '../hooks.ts'
import type { VNode } from 'preact'

const REFUSED = { code: 'DENIED', message: 'That link or token does not work. A link works once, and for an hour.' }

export function Login ({ login }: { login: Action<[string], void> }): VNode {
  const send = (secret: string): void => { login.run(/#login=(.*)/.exec(secret)?.[1] ?? encodeURI(secret)) }
  return (
    <main class='gate'>
      <Brand />
      <Card>
        <div class='body'>
          <h1>Log in</h1>
          <p class='muted'>Run <code>reach console</code> beside the hub, and open the link that it prints.</p>
        </div>
        <Problem error={login.error?.status === 401 ? REFUSED : login.error} />
        <Form onSend={({ secret = '' }) => { send(secret) }}>
          <Field label='Or paste a link or a token'><input name='secret' type='password' autocomplete='off' required /></Field>
          <button class='primary'>Log in</button>
        </Form>
      </Card>
    </main>
  )
}
