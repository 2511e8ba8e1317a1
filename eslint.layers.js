// aegir's lint takes no rules of ours, so the direction of imports is checked in a pass of its own.
import aegir from 'aegir/eslint.config.js'

const LAYERS = ['protocols', 'node', 'bootstrap', 'sim', 'cli']
const { parser } = aegir.findLast(config => config.languageOptions?.parser?.meta?.name === 'typescript-eslint/parser').languageOptions

export default LAYERS.slice(0, -1).map((layer, index) => ({
  files: [`${layer}/**/*.ts`],
  languageOptions: { parser },
  rules: {
    'no-restricted-imports': ['error', {
      patterns: [{
        regex: `^(\\.\\./)+(${LAYERS.slice(index + 1).join('|')})/`,
        message: `Imports point one way: ${LAYERS.toReversed().join(' > ')}.`
      }]
    }]
  }
}))
