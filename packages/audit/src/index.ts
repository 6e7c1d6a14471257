export { driftOf, isFinishedJob, isRunning, type SidecarState } from './drift.ts';
export { findingsIn, idleExceptions, type Finding, type IdleException } from './findings.ts';
export { groupPods, isMadeByWorkload, type PodGroup } from './pod-groups.ts';
export { restartAdvice } from './restart.ts';
export { failuresOf, readTestCase, type TestCase } from './test-case.ts';
