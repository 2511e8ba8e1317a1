import { Artifact, Part } from '@a2a-js/sdk'
import { expect } from 'aegir/chai'
import { fromArtifacts, fromParts, toArtifacts, toParts } from '../../../node/gateways/a2a/convention.ts'
import { WANTS_WHOLE, WHOLE, fromToolResult } from '../../../node/gateways/mcp/convention.ts'
import type { CallToolResult } from '@modelcontextprotocol/server'

describe('an MCP result on the network', () => {
  const text = { type: 'text', text: 'hi' } as const
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' } as const

  it('is a plain value for an ordinary caller', () => {
    expect(fromToolResult({ content: [text, text] }, {})).to.equal('hi\nhi')
    expect(fromToolResult({ content: [text], structuredContent: { sum: 3 } }, {})).to.deep.equal({ sum: 3 })
    expect(fromToolResult({ content: [text, image] }, {})).to.deep.equal([text, image])
  })

  it('is whole for a caller that asks', () => {
    const result = { content: [text], structuredContent: { sum: 3 } }
    expect(fromToolResult(result, WANTS_WHOLE)).to.deep.equal({ [WHOLE]: result })
  })

  it('is an expected error if the tool says that it failed', () => {
    const result: CallToolResult = { content: [text], isError: true }
    expect(() => fromToolResult(result, {})).to.throw('hi').with.deep.property('details', { expected: true, mcp: result })
  })
})

describe('A2A content on the network', () => {
  it('keeps text, data and bytes as they are', () => {
    for (const value of ['hi', 0, false, [1], { parts: [{ sku: 7 }] }, { artifacts: [] }, Buffer.from('hi')]) {
      expect(fromArtifacts(toArtifacts(value, 'result'))).to.deep.equal(value)
    }
  })

  it('keeps the names and types of files, and several artifacts apart', () => {
    const parts = [{ text: 'see' }, { raw: 'AAAA', filename: 'a.png', mediaType: 'image/png' }, { url: 'https://example.com/a' }].map(one => Part.fromJSON(one))
    expect(toParts(fromParts(parts))).to.deep.equal(parts)
    const artifacts = ['a', 'b'].map(artifactId => ({ ...Artifact.fromJSON({ artifactId, name: artifactId }), parts }))
    expect(toArtifacts(fromArtifacts(artifacts), 'result')).to.deep.equal(artifacts)
  })
})
