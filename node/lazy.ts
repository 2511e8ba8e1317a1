import { createRequire } from 'node:module'
import type * as HealthSide from './http/health-side.ts'
import type * as Asker from './intent/asker.ts'
import type * as Recorder from './recording/recorder.ts'
import type * as Connect from './stack/websocket/connect.ts'
import type * as Listen from './stack/websocket/listen.ts'
import type * as Workflow from './workflows/workflow.ts'
import type * as Yaml from './yaml.ts'
import type * as CircuitRelay from '@libp2p/circuit-relay-v2'
import type * as Gossipsub from '@libp2p/gossipsub'
import type * as Cel from '@marcbachmann/cel-js'
import type * as OpenTelemetry from '@opentelemetry/api'
import type * as Ajv from 'ajv'
import type * as Ajv2019 from 'ajv/dist/2019.js'
import type * as Ajv2020 from 'ajv/dist/2020.js'
import type AjvFormats from 'ajv-formats'
import type * as PromClient from 'prom-client'
import type * as Re2 from 're2js'
import type * as Semver from 'semver'

interface Packages {
  './http/health-side.js': typeof HealthSide
  './intent/asker.js': typeof Asker
  './recording/recorder.js': typeof Recorder
  './stack/websocket/connect.js': typeof Connect
  './stack/websocket/listen.js': typeof Listen
  './workflows/workflow.js': typeof Workflow
  './yaml.js': typeof Yaml
  '@libp2p/circuit-relay-v2': typeof CircuitRelay
  '@libp2p/gossipsub': typeof Gossipsub
  '@marcbachmann/cel-js': typeof Cel
  '@opentelemetry/api': typeof OpenTelemetry
  ajv: typeof Ajv
  'ajv/dist/2019.js': typeof Ajv2019
  'ajv/dist/2020.js': typeof Ajv2020
  'ajv-formats': typeof AjvFormats
  'prom-client': typeof PromClient
  re2js: typeof Re2
  semver: typeof Semver
}

/** Loads modules on first use, from the file at `url`. Unlike `import()`, it lets bad settings be refused at once, and takes no virtual time. */
export function lazyFrom<Modules> (url: string): <Name extends keyof Modules & string>(name: Name) => Modules[Name] {
  return name => createRequire(url)(name)
}

/** Loads what most agents never need. */
export const lazy = lazyFrom<Packages>(import.meta.url)
