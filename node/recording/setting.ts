import { z } from 'zod'
import { MiB } from '../../protocols/limits.ts'
import { settings } from '../options.ts'

/** Each half must hold the largest line, and fit in one string. */
export const recordSetting = z.preprocess(
  value => typeof value === 'string' ? { file: value } : value,
  settings({ file: z.string().min(1), maxBytes: z.number().min(16 * MiB).max(512 * MiB).default(64 * MiB) })
)
