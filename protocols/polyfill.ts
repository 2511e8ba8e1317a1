// libp2p uses Promise.withResolvers, which Node 20 lacks. Every entry point imports this first.
if (typeof Promise.withResolvers !== 'function') {
  Object.defineProperty(Promise, 'withResolvers', {
    configurable: true,
    writable: true,
    value: function withResolvers () {
      const resolvers = {}
      const promise = new Promise((resolve, reject) => { Object.assign(resolvers, { resolve, reject }) })
      return Object.assign(resolvers, { promise })
    }
  })
}

export {}
