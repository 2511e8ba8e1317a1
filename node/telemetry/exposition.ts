type Labels = Record<string, string>
export type Sample = [labels: Labels, value: number]

/** One metric, in Prometheus's text format. */
export type Metric = string

export interface Distribution {
  /** One more than there are bounds. */
  buckets: number[]
  sum: number
}

function line (name: string, [labels, value]: Sample): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}="${text.replace(/[\\"\n]/g, found => found === '\n' ? '\\n' : `\\${found}`)}"`)
  return `${name}${pairs.length === 0 ? '' : `{${pairs.join(',')}}`} ${value}\n`
}

function metric (type: string, name: string, help: string, samples: number | Sample[]): Metric {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${typeof samples === 'number' ? line(name, [{}, samples]) : samples.map(sample => line(name, sample)).join('')}`
}

export function counter (name: string, help: string, samples: number | Sample[]): Metric {
  return metric('counter', name, help, samples)
}

export function gauge (name: string, help: string, samples: number | Sample[]): Metric {
  return metric('gauge', name, help, samples)
}

export function histogram (name: string, help: string, bounds: readonly number[], series: Array<[Labels, Distribution]>): Metric {
  return metric('histogram', name, help, []) + series.map(([labels, { buckets, sum }]) => {
    const upTo = (last: number): number => buckets.slice(0, last + 1).reduce((count, more) => count + more, 0)
    const lines = buckets.map((_, at) => line(`${name}_bucket`, [{ ...labels, le: String(bounds[at] ?? '+Inf') }, upTo(at)]))
    return [...lines, line(`${name}_sum`, [labels, sum]), line(`${name}_count`, [labels, upTo(bounds.length)])].join('')
  }).join('')
}

/** A sample for each key, with the key as its `label`. */
export function by (label: string, values: Partial<Record<string, number>>, shared: Labels = {}): Sample[] {
  return Object.entries(values).map(([key, value = 0]) => [{ ...shared, [label]: key }, value])
}
