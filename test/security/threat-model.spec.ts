import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { ROOT } from '../fixtures/process.ts'

/** The rows of the tables that are headed "It cannot". */
function claims (page: string): Array<{ claim: string, proof: string }> {
  return page.split('\n\n').filter(block => block.startsWith('| It cannot')).flatMap(table => table.trim().split('\n').slice(2)).map(row => {
    const [, claim, proof] = row.split('|').map(cell => cell.trim())
    return { claim, proof }
  })
}

describe('docs/security.md', () => {
  const page = readFileSync(join(ROOT, 'docs', 'security.md'), 'utf8')

  it('says "cannot" only where it names a test', () => {
    expect(claims(page)).to.have.length.above(0)
    expect(page.split('\n').filter(line => /\bcannot\b/.test(line) && !line.startsWith('|'))).to.deep.equal([])
  })

  it('has a test with a misbehaving peer for each thing that it says cannot be done', () => {
    const overHttp = claims(page.split('\n## ').find(section => section.startsWith('Over HTTP')) ?? '').map(({ claim }) => claim)
    for (const { claim, proof } of claims(page)) {
      const links = [...proof.matchAll(/\[[^\]]+\]\(\.\.\/([^\s)]+)(?: "([^"]+)")?\)/g)]
      expect(links, claim).to.have.length.above(0)
      for (const [, path, title] of links) {
        const source = readFileSync(join(ROOT, path), 'utf8')
        expect(overHttp.includes(claim) || /\b(ForeignPeer|BarePeer|Meddler|FuzzReport)\b/.test(source), `${path} has a misbehaving peer`).to.equal(true)
        // Every scenario in that folder is run as a test.
        if (!path.startsWith('sim/scenarios/')) { expect(source.includes(` it('${title?.replaceAll('\'', '\\\'')}`), `${path} has the test "${title}"`).to.equal(true) }
      }
    }
  })
})
