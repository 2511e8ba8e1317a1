import { prepareCall, withCall } from '../calling.ts'
import { probability, withMember } from '../flags.ts'
import { action } from '../invocation.ts'
import { printMatches } from './route-intents.ts'
import type { IntentRoute } from '../../node/interface.ts'
import type { CallFlags } from '../calling.ts'
import type { Command } from 'commander'

interface Flags extends CallFlags {
  threshold?: number
  fallback?: string
  dryRun?: true
}

export function register (program: Command): void {
  withMember(withCall(program.command('ask')
    .summary('call the capability that a tag or a sentence means')
    .description('Call the capability that a tag or a sentence means, and print its result as `reach call` does. If no match is sure enough, nothing is called.')
    .argument('<text>')
    .option('--dry-run', 'print the matches, and call nothing')
    .option('--threshold <confidence>', 'the least confidence that makes a call (default: 0.7)', probability)
    .option('--fallback <capability>', 'gets the text, input and candidates when the confidence is from 0.4 up to the threshold')))
    .addHelpText('after', `
Examples:
  reach ask 'weather forecast for tomorrow' '{"city": "Beijing"}'
  reach ask today_weather --dry-run`)
    .action(action<Flags>(async invocation => {
      const { args: [text], flags: { dryRun, threshold, fallback }, settings: { tenant, timeout }, output, signal, asMember } = invocation
      if (dryRun === true) {
        const matches = await asMember(async agent => agent.match(text, { tenant, timeout, signal }))
        return output.report(matches, async () => printMatches(matches, output))
      }
      const onRoute = ({ capability, confidence, isFallback }: IntentRoute): void => {
        if (output.isTerminal) { output.note(`calling ${isFallback ? 'the fallback, ' : ''}${capability} (confidence ${confidence.toFixed(2)})`) }
      }
      const { input, options, print, finish } = await prepareCall(invocation)
      await asMember(async agent => print(await agent.ask(text, input, { ...options, thresholds: { call: threshold }, fallback, onRoute })))
      await finish()
    }))
}
