import { storeSuite } from './store-suite.ts'

describe('tasks on SQLite', () => { storeSuite(() => undefined) })
