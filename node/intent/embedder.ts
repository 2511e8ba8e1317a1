/** Turns texts into vectors that lie close together when the texts mean the same. Any length and scale will do. */
export interface Embedder {
  /** Resolves to one vector for each text, in order: all zeros for a text that it cannot read. `signal` aborts when the answer is no longer wanted. */
  embed(texts: string[], options: { signal: AbortSignal }): Promise<Array<ArrayLike<number>>>
}
