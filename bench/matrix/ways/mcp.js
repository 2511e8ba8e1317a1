import * as suite from '../../suites/mcp.js'

export async function connect (gateway) {
  const clients = {}
  await suite.connect(clients, { gateway }, '2026-07-28')
  return async (name, input) => {
    const result = await clients.gateway.callTool({ name, arguments: input })
    if (result.isError) { throw new Error(result.content[0].text) }
    return result
  }
}

export const call = use => async input => (await use('echo', input)).structuredContent
export const stream = use => async input => JSON.parse((await use('pieces', input)).content[0].text)
