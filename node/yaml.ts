import { LineCounter, isMap, isNode, isScalar, parseDocument } from 'yaml'
import { fieldPath } from '../protocols/field-path.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import type { Document } from 'yaml'
import type { z } from 'zod'

/** Where the path's last key stands, or else the nearest thing around it. */
function offsetOf (document: Document, path: PropertyKey[]): number {
  if (path.length === 0) { return 0 }
  const parent = document.getIn(path.slice(0, -1), true)
  const node = isMap(parent) ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key : document.getIn(path, true)
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1))
}

/** Checks a user's YAML against a schema. Each problem names its file and line, and never quotes the line, which may hold a secret. */
export function parseYaml<Schema extends z.ZodType> (schema: Schema, text: string, file: string): z.output<Schema> {
  const lineCounter = new LineCounter()
  const document = parseDocument(text, { lineCounter, prettyErrors: false, logLevel: 'error' })
  const at = (offset: number, message: string): string => `${file}:${lineCounter.linePos(offset).line}: ${message.replace(/[^.?]$/, '$&.')}`
  const [fault] = [...document.errors, ...document.warnings]
  if (fault !== undefined) { throw new ReachError('INVALID_CONFIG', at(fault.pos[0], fault.code === 'MULTIPLE_DOCS' ? 'a second YAML document starts here, and only one is read' : fault.message)) }

  let value: unknown
  try {
    value = document.toJS() ?? {}
  } catch (err) {
    throw new ReachError('INVALID_CONFIG', `${file}: ${messageOf(err)}`)
  }
  const checked = schema.safeParse(value)
  if (checked.success) { return checked.data }
  throw new ReachError('INVALID_CONFIG', checked.error.issues.map(issue => {
    const offset = offsetOf(document, issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path)
    return at(offset, issue.path.length === 0 ? issue.message : `${fieldPath('', issue.path)}: ${issue.message}`)
  }).join(' '))
}
