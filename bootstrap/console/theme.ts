const KEY = 'reach.theme.1'

/** With nothing stored, the page follows the system. */
export function applyTheme (): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? 'system'
}

export function switchTheme (): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  const next = (localStorage.getItem(KEY) ?? system) === 'dark' ? 'light' : 'dark'
  if (next === system) { localStorage.removeItem(KEY) } else { localStorage.setItem(KEY, next) }
  applyTheme()
}
