import { SendMessageRequest } from '@a2a-js/sdk'
import { ClientFactory } from '@a2a-js/sdk/client'
import { AUTHORIZATION } from '../../suites/mcp.js'
import { QUESTION } from '../providers.js'

const OPTIONS = { serviceParameters: { Authorization: AUTHORIZATION } }

const message = (parts, metadata) => SendMessageRequest.fromJSON({ message: { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts, metadata } })
const valuesOf = ({ parts }) => parts.map(({ content }) => content.value)

function resultOf ({ artifacts, status }) {
  if (artifacts.length === 0) { throw new Error(valuesOf(status.message)[0]) }
  return valuesOf(artifacts[0])[0]
}

export const connect = url => new ClientFactory().createFromUrl(url)

export const submit = client => async data => resultOf(await client.sendMessage(message([{ data }], { skill: 'echo' }), OPTIONS))
export const ask = client => async data => resultOf(await client.sendMessage(message([{ text: QUESTION }, { data }]), OPTIONS))

export const stream = client => async data => {
  let items = []
  for await (const { payload: { $case, value } } of client.sendMessageStream(message([{ data }], { skill: 'pieces' }), OPTIONS)) {
    if ($case === 'task') { items = value.artifacts.flatMap(valuesOf) }
    if ($case === 'artifactUpdate') { items = [...value.append ? items : [], ...valuesOf(value.artifact)] }
  }
  return items
}
