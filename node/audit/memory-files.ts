import type { Storage } from '../platform/storage.ts'

export type Files = Pick<Storage, 'read' | 'append' | 'rename'>

/** For a member that may not write to the disk. */
export function memoryFiles (): Files {
  const texts = new Map<string, string>()
  return {
    read: path => texts.get(path),
    append (path, text) {
      const whole = (texts.get(path) ?? '') + text
      texts.set(path, whole)
      return whole.length
    },
    rename (from, to) {
      texts.set(to, texts.get(from) ?? '').delete(from)
    }
  }
}
