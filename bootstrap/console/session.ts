const KEY = 'reach.session.1'

/** The browser shows local storage to this origin alone. It would send a cookie to every port of the host, and on other sites' behalf. */
export const session = {
  read: (): string | undefined => localStorage.getItem(KEY) ?? undefined,

  begin (token: string): void {
    localStorage.setItem(KEY, token)
    // The browser tells only the other tabs.
    dispatchEvent(new Event('storage'))
  },

  end (): void {
    localStorage.removeItem(KEY)
    dispatchEvent(new Event('storage'))
  }
}
