export const PRIORITIES = ['control', 'normal', 'bulk'] as const

export type Priority = typeof PRIORITIES[number]

/** How much delay, in milliseconds, each priority may add to the link before it slows itself. */
export const TOLERANCE: Record<Priority, number> = { control: Infinity, normal: 50, bulk: 2 }
