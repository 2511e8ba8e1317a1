import { Agent } from './pages/agent.tsx'
import { Agents } from './pages/agents.tsx'
import { Alerts } from './pages/alerts.tsx'
import { Ask } from './pages/ask.tsx'
import { Audit } from './pages/audit.tsx'
import { Capabilities, Capability } from './pages/capabilities.tsx'
import { Invites } from './pages/invites.tsx'
import { Overview } from './pages/overview.tsx'
import { Policy } from './pages/policy.tsx'
import { OneTask, Tasks } from './pages/tasks.tsx'
import { OneTrace } from './pages/trace.tsx'
import { Traces } from './pages/traces.tsx'
import type { IconName } from './parts/icon.tsx'
import type { Place } from './place.ts'
import type { FunctionComponent } from 'preact'

export interface Section {
  /** In the URL. */
  name: IconName
  title: string
  /** The heading that stands above it in the menu. */
  heading?: string
  list: FunctionComponent<Place>
  item?: FunctionComponent<Place>
}

/** In the order of the menu. */
export const SECTIONS: Section[] = [
  { name: 'overview', title: 'Overview', list: Overview },
  { name: 'agents', title: 'Agents', list: Agents, item: Agent },
  { name: 'capabilities', title: 'Capabilities', list: Capabilities, item: Capability },
  { name: 'ask', title: 'Ask', list: Ask },
  { name: 'traces', title: 'Traces', heading: 'Activity', list: Traces, item: OneTrace },
  { name: 'tasks', title: 'Tasks', list: Tasks, item: OneTask },
  { name: 'alerts', title: 'Alerts', list: Alerts },
  { name: 'invites', title: 'Invites', heading: 'Access', list: Invites },
  { name: 'policy', title: 'Policy', list: Policy },
  { name: 'audit', title: 'Audit', list: Audit }
]
