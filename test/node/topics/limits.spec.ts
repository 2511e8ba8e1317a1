import '../../../protocols/polyfill.ts'
import { systemPlatform } from '../../../node/platform/system.ts'
import { Recent } from '../../../node/topics/recent.ts'
import { Shelf } from '../../../node/topics/shelf.ts'
import { KiB } from '../../../protocols/limits.ts'
import { keeps, names } from '../../fixtures/limits.ts'
import { range } from '../../fixtures/outcomes.ts'

describe('a publisher keeps exactly', () => {
  function recent (count: number, weight: number): number {
    const messages = new Recent()
    range(count).forEach(() => { messages.add({ heading: { topic: 'news' }, value: Buffer.of(), weight, at: 0 }) })
    return messages.matching('news', 0).length
  }

  keeps('1,024 messages for a subscriber that it does not know of', 1024, count => recent(count, 1))
  keeps('4 MiB of them', 64, count => recent(count, 64 * KiB))
  keeps('256 MiB of large values', 512, count => {
    const [shelf, piece] = [new Shelf(systemPlatform().clock), Buffer.alloc(512 * KiB)]
    for (const hash of names(count)) { shelf.put(hash, piece) }
    const kept = names(count).filter(hash => shelf.get(hash) !== undefined)
    shelf.clear()
    return kept.length
  })
})
