import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'aegir/chai'
import { TestNetwork } from '../fixtures/network.ts'
import { TestProcess } from '../fixtures/process.ts'

describe('a file that several processes replace at once', () => {
  it('fails none of them, and ends whole', async () => {
    const network = new TestNetwork()
    const file = join(network.home, 'joined')
    const writers = ['first', 'second'].map(text => new TestProcess(process.execPath, ['--input-type=module', '--eval', `
      import { diskStorage } from './dist/node/platform/disk-storage.js'
      console.log('ready')
      process.stdin.resume().on('end', () => { for (let n = 0; n < 500; n++) { diskStorage('').write(${JSON.stringify(file)}, '${text}') } })`]))
    try {
      await Promise.all(writers.map(async writer => writer.printed(/ready/)))
      for (const { child } of writers) { child.stdin.end() }
      await Promise.all(writers.map(async writer => writer.succeeded()))

      expect(readFileSync(file, 'utf8')).to.be.oneOf(['first', 'second'])
      expect(readdirSync(network.home)).to.deep.equal(['joined'])
    } finally {
      await Promise.all(writers.map(async writer => writer.kill()))
      await network.stop()
    }
  })
})
