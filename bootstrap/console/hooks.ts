import { useEffect, useRef, useState } from 'preact/hooks'
import { request } from './api.ts'
import type { ApiError } from './api.ts'

const OFTEN = 3000
/** For what makes the hub ask every agent. */
export const SELDOM = 10_000
/** A hub rests this many times as long as an answer took it, so that watching a large network does not slow it. */
const REST = 5

export interface Live<Data> {
  /** The latest answer, which stays while later requests fail. */
  data?: Data
  error?: ApiError
  refresh(): void
}

/** Reads `path` now, and again `every` milliseconds after each answer, while the tab can be seen. */
export function useLive<Data> (path: string, every = OFTEN): Live<Data> {
  const [state, setState] = useState<{ path?: string, data?: Data, error?: ApiError }>({})
  const [round, setRound] = useState(0)
  const refresh = (): void => { setRound(before => before + 1) }

  useEffect(() => {
    const left = new AbortController()
    const { signal } = left
    const startedAt = performance.now()
    let timer: number | undefined
    const again = (): void => { if (document.hidden) { document.addEventListener('visibilitychange', refresh, { signal }) } else { refresh() } }
    const settle = (outcome: { data?: Data, error?: ApiError }): void => {
      if (signal.aborted) { return }
      setState(before => ({ path, data: before.path === path ? before.data : undefined, ...outcome }))
      // Asking again changes no refusal, and would fill the audit log.
      if (every < Infinity && outcome.error?.status !== 403) { timer = window.setTimeout(again, outcome.error === undefined ? Math.max(every, REST * (performance.now() - startedAt)) : every) }
    }
    request<Data>('GET', path, { signal }).then(data => { settle({ data }) }, (error: ApiError) => { settle({ error }) })
    return () => {
      left.abort()
      clearTimeout(timer)
    }
  }, [path, every, round])

  return { ...state.path === path ? state : {}, refresh }
}

export interface Action<Args extends unknown[], Result> {
  busy?: boolean
  result?: Result
  error?: ApiError
  run(...args: Args): void
}

/** Something that the operator asks for. Only the latest run's outcome is kept. */
export function useAction<Args extends unknown[], Result> (work: (...args: Args) => Promise<Result>): Action<Args, Result> {
  const [state, setState] = useState<Omit<Action<Args, Result>, 'run'>>({})
  const latest = useRef(0)
  return {
    ...state,
    run (...args) {
      const mine = ++latest.current
      const settle = (outcome: typeof state): void => { if (mine === latest.current) { setState(outcome) } }
      setState({ busy: true })
      work(...args).then(result => { settle({ result }) }, (error: ApiError) => { settle({ error }) })
    }
  }
}

/** What `read` gives, afresh after each such event on the window. */
export function useWindow<Value> (event: string, read: () => Value): Value {
  const [value, setValue] = useState(read)
  useEffect(() => {
    const update = (): void => { setValue(read()) }
    addEventListener(event, update)
    update()
    return () => { removeEventListener(event, update) }
  }, [event])
  return value
}
