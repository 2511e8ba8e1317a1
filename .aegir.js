/** @type {import('aegir').PartialOptions} */
export default {
  build: { bundle: false },
  lint: {
    files: ['{protocols,node,bootstrap,sim,cli,test,bench,examples}/**/*.{ts,js}', '*.js', '!**/node_modules/**']
  },
  test: {
    target: ['node'],
    files: ['dist/test/{protocols,node,bootstrap,sim,cli,docs,security}/**/*.spec.js'],
    // aegir asks Node to strip types, which Node 20 cannot do. The tests run compiled.
    before: () => ({ env: { NODE_OPTIONS: '' } })
  }
}
