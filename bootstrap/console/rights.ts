import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { Scope, TokenReport } from '../access/interface.ts'

export const Rights = createContext<TokenReport | undefined>(undefined)

/** Whether to offer what needs this scope. The hub checks for itself. */
export function useMay (scope: Scope): boolean {
  return useContext(Rights)?.scopes.some(held => held === scope || held === 'admin') ?? false
}
