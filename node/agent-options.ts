import { z } from 'zod'
import { plainName } from '../protocols/names.ts'
import { auditSetting } from './audit/audit-log.ts'
import { proofShape } from './identity/proof-files.ts'
import { intentShape } from './intent/asking.ts'
import { addressSetting, dataDirSetting, settings } from './options.ts'
import { recordSetting } from './recording/setting.ts'
import { adaptersSetting } from './routing/adapters-setting.ts'
import { storeSetting } from './tasks/tasks.ts'
import { telemetryShape } from './telemetry/observatory.ts'

export const agentOptions = settings({
  name: plainName,
  invite: z.string('must be the text of an invite. Did you await hub.invite()?').optional(),
  listen: addressSetting.optional(),
  announce: addressSetting.default([]),
  dataDir: dataDirSetting.optional(),
  adapters: adaptersSetting,
  store: storeSetting.optional(),
  record: recordSetting.optional(),
  allowedTenants: z.array(plainName.or(z.literal('*'))).max(256).default([]),
  audit: auditSetting,
  ...proofShape,
  ...telemetryShape,
  ...intentShape
})
