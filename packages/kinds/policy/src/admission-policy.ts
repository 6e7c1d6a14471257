import { getField } from '@kube-usher/admission-types';
import type { BoundPolicy } from '@kube-usher/kind-admission-policy';
import { servedVersions } from '@kube-usher/kubernetes';
import type { Matcher } from '@kube-usher/rule-matching';
import { NO_FINDINGS, type Section } from './check.ts';
import type { Policy } from './policy.ts';
import { checkOf, findingOf, VALIDATIONS } from './validations.ts';
import { readOnlyShared, versionsNamed } from './versions.ts';

/** One binding of a ValidatingAdmissionPolicy. As in Kubernetes, an UPDATE answers for old violations too. */
export function adoptAdmissionPolicy(bound: BoundPolicy): Policy {
  const { id, name, binding, actions, canDeny, rules, source, match, evaluate } = bound;
  const expressionsOf = (field: string, key = 'expression'): string[] =>
    ((getField(getField(source.value, 'spec'), field) ?? []) as unknown[]).map(
      (entry) => getField(entry, key) as string,
    );
  const expressions = [
    ...['matchConditions', 'variables', VALIDATIONS].flatMap((field) => expressionsOf(field)),
    ...expressionsOf('auditAnnotations', 'valueExpression'),
  ];

  const section: Section = {
    name: VALIDATIONS,
    checks: expressionsOf(VALIDATIONS).map((_, index) => checkOf({ index })),
    suitsAnyVersion: readOnlyShared(expressions),
    judge({ request, namespace }, remarks) {
      const { failures, ignored, auditAnnotations, skipped } = evaluate(request, namespace);
      remarks.skipped = skipped;
      if (ignored?.length) remarks.events.push({ document: id, event: 'error-ignored' });
      // A webhook's annotation keys cannot hold the slash that Kubernetes would put here.
      auditAnnotations?.forEach((value, key) => remarks.annotations.push([`${name}.${key}`, value]));
      return failures.length === 0 ? NO_FINDINGS : failures.map((failure) => findingOf(failure, 'always'));
    },
  };
  const title = `${id} (binding ${binding})`;
  return {
    id,
    name,
    title,
    actions,
    canDeny,
    rules,
    source,
    match,
    missOf: withoutRetiredVersions(bound),
    sections: [section],
  };
}

/** Published policies still name versions such as batch/v1beta1. Kubernetes converts to none that it does not serve. */
function withoutRetiredVersions({ missOf, rules }: BoundPolicy): Matcher {
  return (request, namespace) => {
    const miss = missOf(request, namespace);
    if (miss?.by !== 'version') return miss;
    const served = servedVersions(request.resource);
    const isRetired = served.length > 0 && !versionsNamed(rules, request).some((version) => served.includes(version));
    return isRetired ? { by: 'rules', why: 'its rules name only versions that Kubernetes does not serve' } : miss;
  };
}
