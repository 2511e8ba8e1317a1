import { LineCounter, isMap, isNode, isScalar, parseDocument } from 'yaml'
import { fieldPath } from '../protocols/field-path.ts'
import { ReachError, messageOf } from '../protocols/reach-error.ts'
import { readUsersFile } from './users-file.ts'
import type { Storage } from './platform/storage.ts'
import type { Document, YAMLError } from 'yaml'
import type { z } from 'zod'

/** A no-break space outside a comment: in the indentation, after a list's dash, or beside a key's colon. */
const MISPLACED_SPACE = /^(?:[ -]*\u00a0|[^#\n]*(?:\u00a0:|: ?\u00a0))/m

/** Where the path's last key stands, or else the nearest thing around it. */
function offsetOf (document: Document, path: PropertyKey[]): number {
  if (path.length === 0) { return 0 }
  const parent = document.getIn(path.slice(0, -1), true)
  const node = isMap(parent) ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key : document.getIn(path, true)
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1))
}

function explain ({ code, message, pos: [start] }: YAMLError, source: string): string {
  const [line] = source.slice(start).split('\n', 1)
  if (line.startsWith('```')) { return 'this line is a Markdown fence, which is not YAML' }
  return code === 'MULTIPLE_DOCS' ? 'a second YAML document starts here, and only one is read' : message
}

/** Checks a user's YAML against a schema. Each problem names its file and line, and never quotes the line, which may hold a secret. */
export function parseYaml<Schema extends z.ZodType> (schema: Schema, text: string, file: string): z.output<Schema> {
  const lineCounter = new LineCounter()
  // YAML counts a lone CR as a line break, and the parser does not.
  const source = text.replace(/\r\n?/g, '\n')
  const document = parseDocument(source, { lineCounter, prettyErrors: false, logLevel: 'error' })
  const at = (offset: number, message: string): string => `${file}:${lineCounter.linePos(offset).line}: ${message.replace(/[^.?]$/, '$&.')}`
  const refuse = (problems: string): ReachError => {
    // It turns a map or a list into text, and so shows as some other fault, often on another line.
    const space = source.search(MISPLACED_SPACE)
    return new ReachError('INVALID_CONFIG', space < 0 ? problems : `${at(space, 'this line has a no-break space, where YAML needs an ordinary one')} ${problems}`)
  }
  const [fault] = [...document.errors, ...document.warnings]
  if (fault !== undefined) { throw refuse(at(fault.pos[0], explain(fault, source))) }

  let value: unknown
  try {
    value = document.toJS() ?? {}
  } catch (err) {
    throw new ReachError('INVALID_CONFIG', `${file}: ${messageOf(err)}`)
  }
  const checked = schema.safeParse(value, { reportInput: true })
  if (checked.success) { return checked.data }
  throw refuse(checked.error.issues.map(issue => {
    const offset = offsetOf(document, issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path)
    const message = issue.code === 'invalid_type' && issue.input === null ? 'has no value. Give it one, or remove the line' : issue.message
    return at(offset, issue.path.length === 0 ? message : `${fieldPath('', issue.path)}: ${message}`)
  }).join(' '))
}

/** A file that replaces one of the network's. An empty one is more likely a slip than a wish, so `toClear` says how to ask for that. */
export function readYamlFile<Schema extends z.ZodType> (schema: Schema, what: string, path: string, storage: Storage, toClear: string): z.output<Schema> {
  const text = readUsersFile(what, path, storage)
  if (text.trim() === '') { throw new ReachError('INVALID_CONFIG', `cannot read ${what} ${path}: it is empty. ${toClear}`) }
  return parseYaml(schema, text, path)
}
