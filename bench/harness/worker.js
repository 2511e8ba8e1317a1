// The entry point of every process that a Scope forks. It imports nothing, since start-up time is measured through it.
const state = {}

process.on('disconnect', () => process.exit())
process.on('message', async ({ url, name, args }) => {
  try {
    const module = await import(url)
    process.send({ result: await module[name](state, ...args) })
  } catch (err) {
    process.send({ error: err.stack ?? String(err) })
  }
})
