// aegir's lint takes no rules of ours, so the direction of imports is checked in a pass of its own.
import aegir from 'aegir/eslint.config.js'

const LAYERS = ['protocols', 'node', 'bootstrap', 'sim', 'cli']
const { parser } = aegir.findLast(config => config.languageOptions?.parser?.meta?.name === 'typescript-eslint/parser').languageOptions

const above = layer => ({
  regex: `^(\\.\\./)+(${LAYERS.slice(LAYERS.indexOf(layer) + 1).join('|')})/`,
  message: `Imports point one way: ${LAYERS.toReversed().join(' > ')}.`
})

const AGENT_PARTS = ['calling', 'discovery', 'identity', 'intent', 'member', 'paths', 'policy', 'providing', 'routing', 'sessions', 'stack', 'tasks', 'topics', 'workflows']
// These hold nothing of an agent: they judge, check, convert and hash values.
const PLUMBING = ['intent/thresholds', 'providing/schema', 'routing/adapters', 'tasks/digest']
const insides = {
  regex: `^(\\.\\./)+(?!(${PLUMBING.join('|')})\\.ts)((${AGENT_PARTS.join('|')})/(?!interface\\.ts)|(agent|agent-parts|start-agent|stop-agent|database)\\.ts)`,
  message: 'A gateway is built on the public Agent interface alone. Add what it lacks to that.'
}

const forbid = (folder, patterns, ignores = []) => ({
  files: [`${folder}/**/*.{ts,tsx}`],
  ignores,
  languageOptions: { parser },
  rules: { 'no-restricted-imports': ['error', { patterns }] }
})

export default [
  ...LAYERS.slice(0, -1).map(layer => forbid(layer, [above(layer)])),
  // The one file that starts agents needs to give them a platform.
  forbid('node/gateways', [above('node'), insides], ['node/gateways/agents.ts'])
]
