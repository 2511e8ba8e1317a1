/** Names a place inside a value, as in `input.cities[2].name`. */
export function fieldPath (root: string, keys: readonly PropertyKey[]): string {
  const steps = keys.map(key => {
    if (typeof key === 'number') { return `[${key}]` }
    return /^[\p{L}_$][\p{L}\p{N}_$-]{0,63}$/u.test(String(key)) ? `.${String(key)}` : `[${quote(String(key))}]`
  })
  return `${root}${steps.join('')}`.replace(/^\./, '')
}

/** Someone else's text, made safe to put in a message: quoted, escaped and short. */
export function quote (text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}...` : text)
}
