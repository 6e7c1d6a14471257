// A HorizontalPodAutoscaler in autoscaling/v1 has a field only for its CPU target. The rest of what v2 can say stands in
// annotations, as JSON. The status is left as it is, since a new object has none.
import { getField, isObject, type JsonObject, type KubernetesObject } from '@kube-usher/admission-types';
import { canonicalQuantity } from '@kube-usher/kubernetes';

const METRICS = 'autoscaling.alpha.kubernetes.io/metrics';
const BEHAVIOR = 'autoscaling.alpha.kubernetes.io/behavior';
const CARRIERS = [
  METRICS,
  BEHAVIOR,
  ...['conditions', 'current-metrics'].map((name) => `autoscaling.alpha.kubernetes.io/${name}`),
];

/** For each source of a metric, its fields in v1, in the order in which they are written, and where v2 has them. */
const SOURCES: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  object: {
    target: 'describedObject',
    metricName: 'metric.name',
    targetValue: 'target.value',
    selector: 'metric.selector',
    averageValue: 'target.averageValue',
  },
  pods: { metricName: 'metric.name', targetAverageValue: 'target.averageValue', selector: 'metric.selector' },
  resource: {
    name: 'name',
    targetAverageUtilization: 'target.averageUtilization',
    targetAverageValue: 'target.averageValue',
  },
  containerResource: {
    name: 'name',
    targetAverageUtilization: 'target.averageUtilization',
    targetAverageValue: 'target.averageValue',
    container: 'container',
  },
  external: {
    metricName: 'metric.name',
    metricSelector: 'metric.selector',
    targetValue: 'target.value',
    targetAverageValue: 'target.averageValue',
  },
};

/** The fields of `behavior`, in the order in which the annotation has them. There each starts with a capital. */
const BEHAVIOR_FIELDS: readonly (readonly string[])[] = [
  ['scaleUp', 'scaleDown'],
  ['stabilizationWindowSeconds', 'selectPolicy', 'policies', 'tolerance'],
  ['type', 'value', 'periodSeconds'],
];

const DEFAULT_CPU_TARGET = 80;
const DEFAULT_SCALING = {
  scaleUp: {
    stabilizationWindowSeconds: 0,
    selectPolicy: 'Max',
    policies: [
      { type: 'Pods', value: 4, periodSeconds: 15 },
      { type: 'Percent', value: 100, periodSeconds: 15 },
    ],
  },
  scaleDown: { selectPolicy: 'Max', policies: [{ type: 'Percent', value: 100, periodSeconds: 15 }] },
};

/** Converts from the one version to the other, with the defaults that the API server has filled in by then. */
export function convertAutoscaler(autoscaler: KubernetesObject, version: string): KubernetesObject {
  const { annotations: given, ...metadata } = autoscaler.metadata ?? {};
  const spec = { minReplicas: 1, ...present(getField(autoscaler, 'spec')) };
  const [converted, carried] = version === 'v1' ? specInV1(spec) : [specInV2(spec, given ?? {}), {}];
  const own = Object.entries(given ?? {}).filter(([key]) => !CARRIERS.includes(key));
  const annotations = { ...Object.fromEntries(own), ...carried };
  return {
    ...autoscaler,
    apiVersion: `autoscaling/${version}`,
    metadata: { ...metadata, ...(Object.keys(annotations).length > 0 && { annotations }) },
    spec: converted,
  } as KubernetesObject;
}

function specInV1({ metrics, behavior, ...spec }: JsonObject): [JsonObject, Record<string, string>] {
  const all = Array.isArray(metrics) && metrics.length > 0 ? metrics : [cpuMetric(DEFAULT_CPU_TARGET)];
  const cpuTargetOf = (metric: unknown): unknown =>
    at(metric, 'type') === 'Resource' && at(metric, 'resource.name') === 'cpu'
      ? at(metric, 'resource.target.averageUtilization')
      : undefined;
  const others = all.filter((metric) => cpuTargetOf(metric) == null);
  const scaling = Object.entries(DEFAULT_SCALING).map(([way, rules]): [string, unknown] => [
    way,
    { ...rules, ...present(at(behavior, way)) },
  ]);
  return [
    present({ ...spec, targetCPUUtilizationPercentage: all.map(cpuTargetOf).find((target) => target != null) }),
    {
      ...(others.length > 0 && { [METRICS]: JSON.stringify(others.map(metricInV1)) }),
      ...(isObject(behavior) && { [BEHAVIOR]: JSON.stringify(behaviorInV1(Object.fromEntries(scaling))) }),
    },
  ];
}

function specInV2({ targetCPUUtilizationPercentage: cpu, ...spec }: JsonObject, annotations: object): JsonObject {
  const listed = parse(getField(annotations, METRICS));
  const others = Array.isArray(listed) ? listed.map(metricInV2) : [];
  const target = cpu ?? (others.length === 0 ? DEFAULT_CPU_TARGET : undefined);
  const behavior = present(behaviorInV2(parse(getField(annotations, BEHAVIOR))));
  return {
    ...spec,
    metrics: target === undefined ? others : [...others, cpuMetric(target)],
    ...(Object.keys(behavior).length > 0 && { behavior }),
  };
}

function cpuMetric(averageUtilization: unknown): JsonObject {
  return { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization } } };
}

function metricInV1(metric: unknown): JsonObject {
  return mapSources(metric, (source, fields, name) =>
    present(
      Object.fromEntries(
        Object.entries(fields).map(([field, path]) => {
          const value = at(source, path);
          // An Object metric has this field in v1 even when its target is an average.
          if (name === 'object' && field === 'targetValue' && value == null) return [field, '0'];
          if (path === 'describedObject') return [field, pick(value, ['kind', 'name', 'apiVersion'])];
          return [field, withCanonicalQuantity(path, value)];
        }),
      ),
    ),
  );
}

function metricInV2(metric: unknown): JsonObject {
  return mapSources(metric, (source, fields) => {
    const converted: JsonObject = {};
    for (const [field, path] of Object.entries(fields)) {
      const [outer = '', inner] = path.split('.');
      const value = withCanonicalQuantity(path, at(source, field));
      if (value != null) converted[outer] = inner ? { ...present(converted[outer]), [inner]: value } : value;
    }
    const target = present(converted.target);
    const isValue = 'value' in target && !('describedObject' in converted && 'averageValue' in target);
    const type = 'averageUtilization' in target ? 'Utilization' : isValue ? 'Value' : 'AverageValue';
    return { ...converted, target: { type, ...target } };
  });
}

function mapSources(
  metric: unknown,
  convert: (source: unknown, fields: Readonly<Record<string, string>>, name: string) => JsonObject,
): JsonObject {
  const sources = Object.entries(SOURCES).filter(([name]) => isObject(at(metric, name)));
  const converted = sources.map(([name, fields]): [string, unknown] => [name, convert(at(metric, name), fields, name)]);
  return { type: at(metric, 'type'), ...Object.fromEntries(converted) };
}

/** Every field is written, and one that is not set is null. */
function behaviorInV1(value: unknown, depth = 0): unknown {
  if (Array.isArray(value)) return value.map((entry) => behaviorInV1(entry, depth));
  if (!isObject(value)) return value ?? null;
  const capital = (field: string): string => field.charAt(0).toUpperCase() + field.slice(1);
  return Object.fromEntries(
    (BEHAVIOR_FIELDS[depth] ?? []).map((field) => [capital(field), behaviorInV1(value[field], depth + 1)]),
  );
}

/** The API server reads the names in any case. */
function behaviorInV2(value: unknown, depth = 0): unknown {
  if (Array.isArray(value)) return value.map((entry) => behaviorInV2(entry, depth));
  if (!isObject(value)) return value;
  const fields = Object.entries(present(value)).flatMap(([key, inner]): [string, unknown][] => {
    const field = BEHAVIOR_FIELDS[depth]?.find((name) => name.toLowerCase() === key.toLowerCase());
    return field ? [[field, behaviorInV2(inner, depth + 1)]] : [];
  });
  return Object.fromEntries(fields);
}

function withCanonicalQuantity(path: string, value: unknown): unknown {
  return value != null && ['target.value', 'target.averageValue'].includes(path) ? canonicalQuantity(value) : value;
}

/** The API server ignores an annotation that it cannot parse. */
function parse(text: unknown): unknown {
  try {
    return typeof text === 'string' ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function at(value: unknown, path: string): unknown {
  return path.split('.').reduce(getField, value);
}

function pick(value: unknown, fields: readonly string[]): JsonObject {
  return present(Object.fromEntries(fields.map((field) => [field, getField(value, field)])));
}

/** The fields that are not null. */
function present(value: unknown): JsonObject {
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([, inner]) => inner != null)) : {};
}
