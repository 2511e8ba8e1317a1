import { expect } from 'aegir/chai'
import { MASK, mask, maskText, secretsIn } from '../../protocols/masking.ts'

describe('masking', () => {
  it('masks fields named like a password, token, secret or phone, at any depth and in any case', () => {
    const given = { user: 'ada', Password: 'hunter2', auth: [{ accessToken: 'abcd', client_secret: { value: 'x' } }], PHONE_NUMBER: 13800138000, 手机号: '138' }
    expect(mask(given)).to.deep.equal({ user: 'ada', Password: MASK, auth: [{ accessToken: MASK, client_secret: MASK }], PHONE_NUMBER: MASK, 手机号: MASK })
    expect(given.Password).to.equal('hunter2')
  })

  it('keeps counts of a model\'s tokens, flags, bytes and dates', () => {
    const given = { max_tokens: 512, tokenCount: 7, hasPassword: true, file: new Uint8Array([1]), at: new Date(0), note: 'used prompt_tokens=512, on 2027-01-02 16:14' }
    expect(mask(given)).to.deep.equal(given)
  })

  it('masks a secret where another field repeats it', () => {
    expect(mask({ password: 'hunter2', why: 'hunter2 is too short' }).why).to.equal(`${MASK} is too short`)
    expect(mask({ phone: 5550100, to: 5550100, sent: { 5550100: 2 } })).to.deep.equal({ phone: MASK, to: MASK, sent: { [MASK]: 2 } })
    expect(maskText('no account for 5550100', secretsIn({ contact: { phone: 5550100 } }))).to.equal(`no account for ${MASK}`)
  })

  const texts = [
    ['login failed: password=hunter2&user=ada', `login failed: password=${MASK}&user=ada`],
    ['{"api_key": "a \\" b", "n": 1}', `{"api_key": "${MASK}", "n": 1}`],
    ["{ secret: 'two words' }", `{ secret: '${MASK}' }`],
    ['Authorization: Basic YWRhOmh1bnRlcjI=', `Authorization: ${MASK}`],
    ['sent Bearer abcdefgh12345', `sent Bearer ${MASK}`],
    ['postgres://ada:hunter2@db:5432/x', `postgres://ada:${MASK}@db:5432/x`],
    ['invite reach1_AbC-9 and eyJhbGc.eyJzdWI.c2ln', `invite ${MASK} and ${MASK}`],
    ['ring +1 (202) 555-0100 or 13800138000', `ring ${MASK} or ${MASK}`]
  ]
  for (const [given, masked] of texts) {
    it(`masks the text ${given}, and a second pass changes nothing`, () => {
      expect(maskText(given)).to.equal(masked)
      expect(maskText(masked)).to.equal(masked)
    })
  }
})
