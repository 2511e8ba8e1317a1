import { availableParallelism, cpus } from 'node:os'

export const atLeast = (what, value, limit) => ({ what, value, bound: 'at least', limit, met: value >= limit })
export const atMost = (what, value, limit) => ({ what, value, bound: 'at most', limit, met: value <= limit })

export function machine () {
  return `Node ${process.versions.node}, ${process.platform} ${process.arch}, ${availableParallelism()} cores of ${cpus()[0]?.model}`
}

function format (cell = '') {
  if (typeof cell !== 'number') { return cell }
  return cell.toLocaleString('en-US', Math.abs(cell) >= 100 ? { maximumFractionDigits: 0 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })
}

function formatTarget ({ what, value, bound, limit, met }) {
  return `  ${met ? 'met   ' : 'MISSED'}  ${what}: ${format(value)} (${bound} ${format(limit)})`
}

// The keys of the rows are the headings. The first column is text, and the rest are figures.
export function formatTable ({ name, title, rows, targets }) {
  const headings = [...new Set(rows.flatMap(Object.keys))]
  const lines = [headings, ...rows.map(row => headings.map(heading => format(row[heading])))]
  const widths = headings.map((_, column) => Math.max(...lines.map(cells => cells[column].length)))
  const align = (cell, column) => column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column])
  return [`${name}: ${title}`, ...lines.map(cells => `  ${cells.map(align).join('   ')}`.trimEnd()), ...targets.map(formatTarget)].join('\n')
}

export function formatSummary (targets) {
  if (targets.length === 0) { return 'No target applies to this choice of cases and contenders.' }
  return `${targets.filter(target => target.met).length} of ${targets.length} targets met.`
}
