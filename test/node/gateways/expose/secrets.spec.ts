import { expect } from 'aegir/chai'
import { Secrets } from '../../../../node/gateways/expose/secrets.ts'

describe('an upstream\'s secrets', () => {
  const env = { DB_PASSWORD: 'postgres', DB_URL: 'pg://app:password@db/shop', PIN_KEY: '4711', TOKEN_DIR: '/srv/shop/state', PHONE: '+4712345678', API_KEY: 'k-0123456789' }
  const secrets = new Secrets({ mcp: ['server', '--no-auth', '/srv/files'], env })

  it('leave alone a result that has the same words for reasons of its own', () => {
    const result = { owner: 'postgres', text: 'Reset the password in postgres, order 4711. See /srv/files/a and /srv/shop/state, or call +4712345678.' }
    expect(secrets.hide(result)).to.deep.equal(result)
  })

  it('are masked in a result where they follow their names, and a key anywhere', () => {
    const masked = { ...Object.fromEntries(Object.keys(env).map(name => [name, '[masked]'])), DB_URL: 'pg://app:[masked]@db/shop' }
    expect(secrets.hide(env)).to.deep.equal(masked)
    expect(JSON.parse(secrets.hide(JSON.stringify(env, null, 2)))).to.deep.equal(masked)
    expect(secrets.hide('DB_PASSWORD=postgres and k-0123456789')).to.equal('DB_PASSWORD=[masked] and [masked]')
  })

  it('are masked anywhere in an error or the log', () => {
    expect(secrets.hideAll('tried postgres')).to.equal('tried [masked]')
  })
})
