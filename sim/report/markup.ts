/** Text that is already HTML. */
export class Markup {
  constructor (readonly text: string) {}
}

type Part = Markup | Markup[] | string | number

function render (part: Part): string {
  if (Array.isArray(part)) { return part.map(render).join('') }
  if (typeof part === 'number') { return String(Math.round(part * 10) / 10) }
  return part instanceof Markup ? part.text : part.replace(/[&<>"']/g, character => `&#${character.charCodeAt(0)};`)
}

/** Escapes all that is not `Markup`, so that names and messages stay text. */
export function html (strings: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(String.raw({ raw: strings }, ...parts.map(render)))
}
