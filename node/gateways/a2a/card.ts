import { A2A_PROTOCOL_VERSION, AgentCard } from '@a2a-js/sdk'
import { VERSION } from '../../version.ts'
import { SKILL } from './convention.ts'
import type { CapabilityInfo } from '../../index.ts'

export const ROOT = '/a2a'

const MODES = ['text/plain', 'application/json', 'application/octet-stream']

/** The card in JSON. Whoever has no token is shown no skills, only how to ask for them. */
export function cardJson (name: string, base: string, capabilities: CapabilityInfo[]): object {
  const schemas = Object.fromEntries(capabilities.map(({ name, input, output }) => [name, { input, output }]))
  return {
    name,
    description: `A gateway to a network of agents, whose capabilities are its skills. Put a skill's id in a message's metadata as "${SKILL}", or say in text what you want. A data part is the skill's input.`,
    version: VERSION,
    supportedInterfaces: ['JSONRPC', 'HTTP+JSON'].map(protocolBinding => ({ url: base + ROOT, protocolBinding, protocolVersion: A2A_PROTOCOL_VERSION })),
    capabilities: {
      streaming: true,
      pushNotifications: false,
      extendedAgentCard: true,
      extensions: [{ uri: 'urn:agent-reach:schemas:1', description: 'The JSON Schemas of each skill\'s input and output.', params: schemas }]
    },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: 'Bearer' } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: MODES,
    defaultOutputModes: MODES,
    skills: capabilities.map(({ name, description, examples }) => ({ id: name, name, description: description === '' ? name : description, tags: [name.split(/[.:]/)[0]], examples }))
  }
}

export function card (...about: Parameters<typeof cardJson>): AgentCard {
  return AgentCard.fromJSON(cardJson(...about))
}
