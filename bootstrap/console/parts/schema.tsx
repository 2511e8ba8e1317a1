import { plain } from '../../../protocols/plain.ts'
import { Table } from './table.tsx'
import { Json } from './text.tsx'
import type { VNode } from 'preact'

const DEEPEST = 4
const BLANKS = new Map<unknown, unknown>([['string', ''], ['number', 0], ['integer', 0], ['boolean', false], ['array', []]])

type Schema = Record<string, unknown>

interface Property {
  path: string
  schema: Schema
  isRequired: boolean
}

/** A provider wrote the schema, so no part of it is taken to have its proper shape. */
const asSchema = (value: unknown): Schema => typeof value === 'object' && value !== null ? value as Schema : {}
const asList = (value: unknown): unknown[] => Array.isArray(value) ? value : []

function ownProperties (schema: Schema): Property[] {
  return Object.entries(asSchema(schema.properties)).map(([path, inner]) => ({ path, schema: asSchema(inner), isRequired: asList(schema.required).includes(path) }))
}

function allProperties (schema: Schema, prefix = '', depth = 0): Property[] {
  if (depth > DEEPEST) { return [] }
  if (schema.items !== undefined) { return allProperties(asSchema(schema.items), `${prefix.slice(0, -1)}[].`, depth + 1) }
  return ownProperties(schema).flatMap(own => [{ ...own, path: prefix + own.path }, ...allProperties(own.schema, `${prefix}${own.path}.`, depth + 1)])
}

function typeOf (schema: Schema): string {
  if ('const' in schema) { return JSON.stringify(schema.const) }
  if (schema.enum !== undefined) { return asList(schema.enum).map(value => JSON.stringify(value)).join(' | ') }
  const choices = asList(schema.anyOf ?? schema.oneOf)
  if (choices.length > 0) { return choices.map(choice => typeOf(asSchema(choice))).join(' | ') }
  if (schema.type === 'array') {
    const item = typeOf(asSchema(schema.items))
    return item.includes(' | ') ? `(${item})[]` : `${item}[]`
  }
  return [schema.type ?? schema.$ref ?? 'any'].flat().filter(type => typeof type === 'string').join(' | ')
}

/** A value with the required properties, for the operator to fill in. */
export function skeletonOf (schema: Schema = {}): unknown {
  const given = schema.default ?? asList(schema.examples)[0] ?? schema.const ?? asList(schema.enum)[0]
  if (given !== undefined || schema.type !== 'object') { return given ?? BLANKS.get(schema.type) ?? null }
  return Object.fromEntries(ownProperties(schema).filter(({ isRequired }) => isRequired).map(own => [own.path, skeletonOf(own.schema)]))
}

export function SchemaView ({ label, schema }: { label: string, schema?: Schema }): VNode {
  if (schema === undefined) { return <p class='body muted'>No schema: any value passes.</p> }
  return (
    <>
      <Table
        label={label}
        rows={allProperties(schema)}
        empty={<p class='body'><code>{plain(typeOf(schema))}</code></p>}
        columns={[
          { title: 'Field', cell: ({ path, isRequired }) => <><b class='mono'>{plain(path)}</b>{!isRequired && <small> optional</small>}</> },
          { title: 'Type', kind: 'wide', cell: ({ schema }) => <><code>{plain(typeOf(schema))}</code> {typeof schema.description === 'string' && <span class='muted'>{schema.description}</span>}</> }
        ]}
      />
      <details><summary>JSON Schema</summary><Json value={schema} /></details>
    </>
  )
}
