/** Who is behind the change that the hub is making: a token, another hub, or else the program that the hub runs in. */
export class Actor {
  name = 'program'

  /** It holds until `work` first waits, and each of the hub's verbs makes its change before that. Tracking it further would slow every promise in the process. */
  as<Result> (name: string, work: () => Result): Result {
    const before = this.name
    this.name = name
    try {
      return work()
    } finally {
      this.name = before
    }
  }
}
