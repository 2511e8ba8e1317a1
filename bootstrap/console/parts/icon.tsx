import type { VNode } from 'preact'

/** Strokes on a grid of 20 by 20. */
const PATHS = {
  overview: 'M8 4.5a2 2 0 1 0 4 0a2 2 0 1 0-4 0M2.5 15a2 2 0 1 0 4 0a2 2 0 1 0-4 0M13.5 15a2 2 0 1 0 4 0a2 2 0 1 0-4 0M9 6.5l-3.5 6.5M11 6.5l3.5 6.5M6.5 15h7',
  agents: 'M5.5 6h9a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2h-9a2 2 0 0 1-2-2v-6a2 2 0 0 1 2-2M10 6v-3M7.5 10v1.5M12.5 10v1.5',
  capabilities: 'M10 2.5l6.5 3.75v7.5l-6.5 3.75l-6.5-3.75v-7.5zM3.5 6.25l6.5 3.75l6.5-3.75M10 10v7.5',
  ask: 'M5 3.5h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2h-5.5l-3.5 3v-3h-1a2 2 0 0 1-2-2v-6a2 2 0 0 1 2-2M7 8.5h6',
  traces: 'M3 5h9M6 10h8M11 15h6',
  tasks: 'M3 5.5l1.5 1.5l2.5-3M3 13.5l1.5 1.5l2.5-3M10.5 6h6.5M10.5 14h6.5',
  alerts: 'M5.5 8a4.5 4.5 0 0 1 9 0c0 4 1.5 5.5 1.5 5.5h-12s1.5-1.5 1.5-5.5M8.5 16.5h3',
  invites: 'M4.5 4.5h11a1.5 1.5 0 0 1 1.5 1.5v8a1.5 1.5 0 0 1-1.5 1.5h-11a1.5 1.5 0 0 1-1.5-1.5v-8a1.5 1.5 0 0 1 1.5-1.5M3.5 6l6.5 5l6.5-5',
  policy: 'M10 2.5l6 2v5c0 4-2.5 6.5-6 8c-3.5-1.5-6-4-6-8v-5zM7.5 10l2 2l3-4',
  audit: 'M5 2.5h7l3.5 3.5v11.5h-10.5zM8 10h4.5M8 13.5h4.5',
  search: 'M3.5 9a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0M13 13l4 4',
  warning: 'M10 3l7.5 13.5h-15zM10 8.5v3.5M10 14.25v.01',
  check: 'M2.5 10a7.5 7.5 0 1 0 15 0a7.5 7.5 0 1 0-15 0M7 10l2.25 2.25l4-4.5',
  theme: 'M3 10a7 7 0 1 0 14 0a7 7 0 1 0-14 0M10 3v14M10 7l4.5-2M10 11l6.5-3M10 15l6.5-3',
  leave: 'M8 3.5h-4v13h4M8.5 10h8.5M14 7l3 3l-3 3'
}

export type IconName = keyof typeof PATHS

export function Icon ({ name }: { name: IconName }): VNode {
  return <svg class='icon' viewBox='0 0 20 20' aria-hidden='true'><path d={PATHS[name]} /></svg>
}
