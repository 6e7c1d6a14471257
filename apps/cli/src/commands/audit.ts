import type { KubernetesObject } from '@kube-usher/admission-types';
import { findingsIn, idleExceptions } from '@kube-usher/audit';
import { compileRules } from '@kube-usher/rule-matching';
import { requestIn, type Call } from '@kube-usher/simulation';
import { AUDIT_PRINTERS } from '../audit-printers.ts';
import type { Cluster } from '../cluster.ts';
import type { Define } from '../command.ts';
import { counted } from '../formats.ts';
import { readManifests, type Manifest } from '../manifests.ts';
import {
  addSurveyOptions,
  configOption,
  examples,
  filesOption,
  outputOption,
  type SimulationFlags,
} from '../options.ts';
import { clusterIfAsked, connect, withSession, type Session } from '../session.ts';
import type { Terminal } from '../terminal.ts';

interface Flags extends SimulationFlags {
  readonly config: string;
  readonly filename?: readonly string[];
  readonly output: keyof typeof AUDIT_PRINTERS;
}

type Hear = (object: KubernetesObject, calls: readonly Call[], source?: Manifest) => Promise<void>;

export const define: Define = (command, terminal) => {
  command
    .description('Find objects that violate policies of any action, and exceptions that are expired or unused.')
    .addOption(configOption())
    .addOption(filesOption('manifests to audit in place of the cluster'))
    .addOption(outputOption('table', 'json', 'sarif'));
  addSurveyOptions(command)
    .addHelpText(
      'after',
      examples('usher audit -c config/ -A', 'usher audit -c config/ -f manifests/ -o sarif > usher.sarif'),
    )
    .action(async (flags: Flags) => {
      const manifests = flags.filename && (await readManifests(flags.filename, terminal));
      const cluster = await (manifests ? clusterIfAsked : connect)(flags, terminal);
      const setting = { flags, terminal, cluster, objects: manifests?.map(({ value }) => value), isSurvey: !manifests };
      await withSession(flags.config, setting, async (session) => {
        const { validator } = session.engines;
        const printer = AUDIT_PRINTERS[flags.output](terminal, session.configuration);
        const used = new Set<string>();
        const counts = { objects: 0, violating: 0 };
        const hear: Hear = async (object, calls, source) => {
          const found = findingsIn(calls);
          counts.objects++;
          counts.violating += Number(found.findings.length > 0);
          for (const name of found.used) used.add(name);
          for (const finding of found.findings) await printer.add(object, finding, source);
        };
        for (const manifest of manifests ?? [])
          await hear(manifest.value, (await session.admit(manifest.value)).calls, manifest);
        if (cluster && !manifests) await auditCluster(cluster, session, hear, terminal);

        const isWhole = !manifests && flags.allNamespaces;
        const idle = idleExceptions(session.engines, isWhole ? used : undefined, Date.now());
        if (!isWhole && validator.exceptions.length > 0)
          terminal.note('only an audit of a whole cluster, with -A, can tell that an exception is unused');
        if (counts.violating + idle.length > 0) terminal.flag();
        await printer.end(
          idle,
          `${counted(counts.objects, 'object')}: ${counts.violating} in violation; ${counted(idle.length, 'exception')} expired or unused`,
        );
      });
    });
};

/** Judges each object that a policy's rules cover, as it is stored. */
async function auditCluster(cluster: Cluster, session: Session, hear: Hear, terminal: Terminal): Promise<void> {
  const { rules, advisoryRules } = session.engines.validator;
  const verdictOf = compileRules([...rules, ...advisoryRules]);
  const done = new Set<string>();
  for (const type of await cluster.resources()) {
    const { apiVersion, kind, namespaced } = type;
    session.inventory.define(type);
    const sample = { apiVersion, kind, metadata: { name: 'any', namespace: namespaced ? 'any' : undefined } };
    const request = requestIn(session.inventory, sample);
    const key = `${request.resource.group}/${request.resource.resource}`;
    if (done.has(key) || verdictOf(request) !== 'match') continue;
    done.add(key);
    if (!namespaced && cluster.scope !== undefined) {
      terminal.note('cluster-scoped objects are audited only with -A');
      continue;
    }
    for await (const object of cluster.list(type)) {
      await hear(object, [await session.simulator.review('validator', object, session.options)]);
    }
  }
}
