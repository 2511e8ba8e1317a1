import { readFileSync } from 'node:fs'

const notices = ['preact', 'uplot', '@dagrejs/dagre'].map(name => `/* ${name}: ${readFileSync(new URL(`node_modules/${name}/LICENSE`, import.meta.url))} */`).join('\n')

/** @type {import('aegir').PartialOptions} */
export default {
  // The one bundle is the console, which the hub serves from dist/console/.
  build: {
    config: {
      entryPoints: { script: 'bootstrap/console/main.tsx', style: 'bootstrap/console/styles/index.css' },
      outdir: 'dist/console',
      target: ['chrome123', 'firefox124', 'safari17.5'],
      sourcemap: false,
      banner: { js: notices },
      footer: { js: '' }
    }
  },
  lint: {
    files: ['{protocols,node,bootstrap,sim,cli,test,bench,examples}/**/*.{ts,tsx,js}', '*.js', '!**/node_modules/**']
  },
  test: {
    target: ['node'],
    // The longest files start first, so that none is left running alone at the end.
    files: ['dist/test/sim/**/*.spec.js', 'dist/test/docs/**/*.spec.js', 'dist/test/{cli,bootstrap,security,node,protocols}/**/*.spec.js'],
    // aegir asks Node to strip types, which Node 20 cannot do. The tests run compiled.
    before: () => ({ env: { NODE_OPTIONS: '' } })
  }
}
