import { useState } from 'preact/hooks'
import { CONSOLE_NAME, TRIAL_TIMEOUT } from '../../trials/terms.ts'
import { ApiError, request, withQuery } from '../api.ts'
import { duration } from '../format.ts'
import { useAction, useLive } from '../hooks.ts'
import { Button, Field, Form } from '../parts/controls.tsx'
import { Card } from '../parts/layout.tsx'
import { skeletonOf } from '../parts/schema.tsx'
import { Loaded, Problem } from '../parts/states.tsx'
import { AgentLink, Badge, Json } from '../parts/text.tsx'
import { linkTo } from '../place.ts'
import { useMay } from '../rights.ts'
import type { CapabilityReport } from '../../interface.ts'
import type { Trial } from '../../trials/terms.ts'
import type { VNode } from 'preact'

async function call ({ name, tenant }: CapabilityReport, typed: string): Promise<Trial> {
  const input = typed.trim() === '' ? 'null' : typed
  try {
    JSON.parse(input)
  } catch (err) {
    throw new ApiError(400, 'INVALID_INPUT', `The input is not JSON: ${(err as Error).message}.`)
  }
  // It goes as it was typed, since parsing would round a long number, which the hub refuses.
  return request('POST', `capabilities/${encodeURIComponent(name)}/calls`, { body: `{"tenant":${JSON.stringify(tenant)},"input":${input}}`, patience: 2 * TRIAL_TIMEOUT, isRaw: true })
}

function Outcome ({ trial: { values, error, provider, ms, traceId } }: { trial: Trial }): VNode {
  return (
    <>
      <Problem error={error} />
      {values.length > 0 && <Json value={values.length === 1 ? values[0] : values} />}
      <footer>
        <span role='status'><Badge tone={error === undefined ? 'good' : 'bad'}>{error === undefined ? 'answered' : 'failed'}</Badge> in {duration(ms)}{provider !== undefined && <>, at <AgentLink agent={provider} /></>}</span>
        <a href={linkTo('traces', traceId)}>See its trace</a>
      </footer>
    </>
  )
}

function Caller ({ report }: { report: CapabilityReport }): VNode {
  const [typed, setTyped] = useState(() => JSON.stringify(skeletonOf(report.input), undefined, 2))
  const calling = useAction(call)
  return (
    <>
      <Form onSend={() => { calling.run(report, typed) }}>
        <Field label='Input, as JSON'><textarea rows={5} spellcheck={false} value={typed} onInput={event => { setTyped(event.currentTarget.value) }} /></Field>
        <small class='field'><p>A real call, made as <code>{CONSOLE_NAME}</code> of tenant {report.tenant}, with no role.</p></small>
        <Button isOff={calling.busy}>{calling.busy === true ? 'Calling…' : 'Make the call'}</Button>
      </Form>
      <Problem error={calling.error} />
      {calling.result !== undefined && <Outcome trial={calling.result} />}
    </>
  )
}

export function TrialCall ({ capability, tenant }: { capability: string, tenant: string }): VNode {
  const live = useLive<CapabilityReport>(withQuery(`capabilities/${encodeURIComponent(capability)}`, { tenant }), Infinity)
  return (
    <Card title={`Call ${capability}`} aside={<a href={linkTo('capabilities', capability, { tenant })}>Schemas</a>}>
      {useMay('admin') ? <Loaded live={live}>{report => <Caller report={report} />}</Loaded> : <p class='body muted'>Your token may not make calls.</p>}
    </Card>
  )
}
