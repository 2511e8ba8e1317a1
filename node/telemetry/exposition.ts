import { lazy } from '../lazy.ts'

type Labels = Record<string, string>
export type Sample = [labels: Labels, value: number]

/** A metric as prom-client's registries exchange it. Its own classes take single observations, and ours are already counted. */
export interface Metric {
  type: 'counter' | 'gauge' | 'histogram'
  name: string
  help: string
  values: Array<{ metricName?: string, labels: Labels, value: number }>
}

export interface Distribution {
  /** One more than there are bounds. */
  buckets: number[]
  sum: number
}

function valuesOf (samples: number | Sample[]): Metric['values'] {
  return typeof samples === 'number' ? [{ labels: {}, value: samples }] : samples.map(([labels, value]) => ({ labels, value }))
}

export function counter (name: string, help: string, samples: number | Sample[]): Metric {
  return { type: 'counter', name, help, values: valuesOf(samples) }
}

export function gauge (name: string, help: string, samples: number | Sample[]): Metric {
  return { type: 'gauge', name, help, values: valuesOf(samples) }
}

export function histogram (name: string, help: string, bounds: readonly number[], series: Array<[Labels, Distribution]>): Metric {
  const values = series.flatMap(([labels, { buckets, sum }]) => {
    let count = 0
    const cumulative = buckets.map((more, at) => ({ metricName: `${name}_bucket`, labels: { ...labels, le: String(bounds[at] ?? '+Inf') }, value: (count += more) }))
    return [...cumulative, { metricName: `${name}_sum`, labels, value: sum }, { metricName: `${name}_count`, labels, value: count }]
  })
  return { type: 'histogram', name, help, values }
}

/** A sample for each key, with the key as its `label`. */
export function by (label: string, values: Partial<Record<string, number>>, shared: Labels = {}): Sample[] {
  return Object.entries(values).map(([key, value = 0]) => [{ ...shared, [label]: key }, value])
}

/** In Prometheus's text format. */
export async function exposition (metrics: Metric[]): Promise<string> {
  return lazy('prom-client').AggregatorRegistry.aggregate([metrics.map(metric => ({ ...metric, aggregator: 'sum' }))]).metrics()
}
