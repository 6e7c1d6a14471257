export { createActivation, type Activation } from './activation.ts';
export { CONDITIONS_BUDGET, setInterrupt, VALIDATIONS_BUDGET } from './cost.ts';
export {
  compileCondition,
  createEnvironment,
  type Condition,
  type Environment,
  type Expression,
} from './environment.ts';
export { CompileError, EvaluationError } from './errors.ts';
export { EVERY, readsSame, type ReadPath } from './paths.ts';
export { Struct } from './values.ts';
