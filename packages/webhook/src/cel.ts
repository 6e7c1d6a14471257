// An entry of its own, so that only a webhook that evaluates CEL loads it.
export { compileCondition } from '@kube-usher/cel';
