import { once } from 'node:events'
import { InvalidArgumentError, Option } from 'commander'
import { withMember } from '../flags.ts'
import { action } from '../invocation.ts'
import type { Agent, MessageInfo, Missed } from '../../node/interface.ts'
import type { Invocation } from '../invocation.ts'
import type { Command } from 'commander'

interface PublishFlags {
  raw?: true
  confirm?: true
  all?: true
  priority?: 'control' | 'normal'
}

interface SubscribeFlags {
  raw?: true
  count?: number
}

function wholeNumber (text: string): number {
  if (!/^[1-9]\d*$/.test(text)) { throw new InvalidArgumentError('It must be a whole number, from 1.') }
  return Number(text)
}

async function publish ({ args: [topic, text], flags, settings: { timeout }, output, signal, asMember }: Invocation<PublishFlags>): Promise<void> {
  const [{ readMessages }, { checkTopic }, { ReachError }] = await Promise.all([import('../messages.ts'), import('../../node/topics/names.ts'), import('../../protocols/reach-error.ts')])
  const { raw = false, confirm, all, priority } = flags
  const messages = readMessages(text, raw, signal)
  const missing = new Set<string>()
  const miss = (result: { missing: string[] }): void => { for (const name of result.missing) { missing.add(name) } }
  const broadcast = async (agent: Agent, data: unknown): Promise<void> => {
    const result = await agent.broadcast(topic, data, { all, priority, timeout, signal })
    await output.report(result, async () => output.table(['AGENT', 'OUTCOME'], Object.entries(result).flatMap(([outcome, names]: [string, string[]]) => names.map(name => [name, outcome]))))
    miss(result)
  }
  const isBroadcast = [confirm, all, priority].some(flag => flag !== undefined)
  let published = 0
  checkTopic(topic)
  await asMember(async agent => {
    agent.on('unconfirmed', miss)
    for await (const some of messages) {
      for (const data of some) { await (isBroadcast ? broadcast(agent, data) : agent.publish(topic, data)) }
      published += some.length
    }
  })
  if (missing.size > 0) { throw new ReachError('UNREACHABLE', `these agents did not confirm: ${[...missing].join(', ')}.`) }
  if (!isBroadcast && output.wantsJson) { await output.json({ published }) }
}

async function subscribe ({ args: [pattern], flags: { raw, count = Infinity }, output, signal, asMember }: Invocation<SubscribeFlags>): Promise<void> {
  const [{ checkPattern }, { describeMissed }, { Printer }] = await Promise.all([import('../../node/topics/names.ts'), import('../../node/topics/inbox.ts'), import('../printer.ts')])
  const printer = new Printer(output, raw === true)
  const enough = Promise.withResolvers<void>()
  let left = count
  const listener = (data: unknown, info: MessageInfo): Promise<void> | undefined => {
    if (left === 0) { return }
    if (--left === 0) { enough.resolve() }
    return printer.print(output.wantsJson ? { ...info, data: data ?? null } : data)
  }
  const onMissed = (missed: Missed): void => {
    output.note(describeMissed(missed))
    process.exitCode = 1
  }
  checkPattern(pattern)
  await asMember(async agent => {
    await agent.subscribe(pattern, listener, { onMissed })
    output.note(`Subscribed to ${pattern}`)
    if (!signal.aborted) { await Promise.race([enough.promise, once(signal, 'abort')]) }
  })
  await printer.written
}

export function register (program: Command): void {
  withMember(program.command('publish')
    .summary('publish messages to a topic')
    .description('Publish one message, or one for each line of standard input. It ends once the subscribers have them all.')
    .argument('<topic>')
    .argument('[json]', 'the message; without it, or with -, each line of standard input is one')
    .option('--raw', 'take the argument, or each line, as text and not as JSON')
    .option('--confirm', 'broadcast: print who confirmed each message, and fail if anyone is missing')
    .option('--all', 'as --confirm, and agents that do not subscribe are missing too')
    .addOption(new Option('--priority <priority>', 'as --confirm, at this priority').choices(['control', 'normal']))
    .option('--timeout <duration>', 'how long to wait for confirmations (default: 5s)')
    .option('--tenant <tenant>', 'the topic\'s tenant'))
    .addHelpText('after', `
Examples:
  reach publish alerts.disk '{"free": "2%"}'
  tail -f app.log | reach publish logs.app --raw`)
    .action(action<PublishFlags>(publish))

  withMember(program.command('subscribe')
    .summary('print the messages of a topic')
    .description('Print each message as a line of JSON; with --json, its topic and publisher too. Missed messages are reported on standard error, and make the exit code 1.')
    .argument('<pattern>', 'a topic; * matches one level and > the rest, so quote it')
    .addOption(new Option('--raw', 'print text as it is, one message a line, and bytes as they are').conflicts('json'))
    .option('--count <n>', 'end after this many messages', wholeNumber)
    .option('--tenant <tenant>', 'the topic\'s tenant'))
    .addHelpText('after', `
Examples:
  reach subscribe 'alerts.>' --json
  reach subscribe logs.app --raw | grep ERROR`)
    .action(action<SubscribeFlags>(subscribe))
}
