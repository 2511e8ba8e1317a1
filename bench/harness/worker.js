// The entry point of every process that a Scope forks. It imports nothing, since start-up time is measured through it.
const state = {}

// An answer can find the parent gone before the news of that has arrived.
const answer = message => process.send(message, err => { if (err) { process.exit() } })

process.on('disconnect', () => process.exit())
process.on('message', async ({ url, name, args }) => {
  try {
    const module = await import(url)
    answer({ result: await module[name](state, ...args) })
  } catch (err) {
    answer({ error: err.stack ?? String(err) })
  }
})
