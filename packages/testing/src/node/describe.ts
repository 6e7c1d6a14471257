import type { ApiClient } from '../api-client.ts';

/** The nodes, the Pods, the latest events and the end of each container's log. What cannot be read says why. */
export async function describeCluster(client: ApiClient): Promise<string> {
  const kubectl = (...args: string[]): Promise<string> =>
    client.kubectl(['--request-timeout=15s', ...args]).catch((error: unknown) => String(error));

  const names = '{range .items[*]}{.metadata.namespace}/{.metadata.name} {end}';
  const listed = await kubectl('get', 'pods', '-A', '--field-selector=spec.nodeName!=', `--output=jsonpath=${names}`);
  const logs = [...listed.matchAll(/(?<=^| )([\w-]+)\/([\w.-]+)(?= )/g)].map(
    async ([pod, namespace = '', name = '']) => {
      const flags = ['--all-containers', '--prefix', '--ignore-errors', '--tail=25'];
      return section(`Log of ${pod}`, await kubectl('logs', `--namespace=${namespace}`, name, ...flags));
    },
  );
  return [
    section('Objects', await kubectl('get', 'nodes,pods,jobs,endpointslices', '-A', '--output=wide')),
    section('Events', await kubectl('get', 'events', '-A', '--sort-by=.metadata.resourceVersion'), 60),
    ...(await Promise.all(logs)),
  ].join('\n');
}

/** A title, and the last lines of a text. */
export function section(title: string, text: string, lineCount = 200): string {
  const lines = text.trimEnd().split('\n').slice(-lineCount);
  return [`--- ${title}`, ...lines.map((line) => line.slice(0, 500))].join('\n');
}
