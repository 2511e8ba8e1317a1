import { hash } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { ReachError } from '../../protocols/reach-error.ts'
import type { Storage } from '../../node/platform/storage.ts'

const ICON = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 20"><rect width="20" height="20" rx="5" fill="#4254e0"/><path d="M10 6l-4.5 8h9z" fill="none" stroke="#fff" stroke-width="2" stroke-linejoin="round"/></svg>'

function built (name: string, storage: Storage): string {
  const text = storage.read(fileURLToPath(new URL(`../../console/${name}`, import.meta.url)))
  if (text === undefined) { throw new ReachError('UNAVAILABLE', 'the console has not been built. Run `npm run build`.') }
  return text
}

const allow = (text: string): string => `'sha256-${hash('sha256', text, 'base64')}'`

/** The whole console in one page, which holds no data. The browser runs its script and style alone, and lets it reach only the hub. */
export function consolePage (storage: Storage): { html: string, headers: Record<string, string> } {
  const [script, style] = [built('script.js', storage), built('style.css', storage)]
  return {
    html: `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Agent-Reach</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
<script type="module">${script}</script>
<body><noscript>The console needs JavaScript.</noscript></body>
</html>
`,
    headers: {
      'content-security-policy': [
        "default-src 'none'", `script-src ${allow(script)}`, `style-src ${allow(style)}`, "connect-src 'self'", 'img-src data:',
        "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'", "trusted-types 'none'"
      ].join('; '),
      'cross-origin-opener-policy': 'same-origin',
      'referrer-policy': 'no-referrer',
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-store'
    }
  }
}
