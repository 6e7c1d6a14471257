import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** A project may import from its own layer and from those before it. */
const LAYERS = ['base', 'library', 'engine', 'adapter', 'testing', 'app'];
const TESTS = ['**/*.test.ts', '**/*.fixture.ts'];

/** What a layer may not import from outside the workspace: the lower ones know no HTTP, cluster or files. */
const IO = ['fastify', '@kubernetes/client-node', 'undici'];
const isPure = (layer) => LAYERS.indexOf(layer) < LAYERS.indexOf('adapter');

const depConstraints = LAYERS.map((layer, index) => ({
  sourceTag: `layer:${layer}`,
  onlyDependOnLibsWithTags: LAYERS.slice(0, index + 1)
    .filter((other) => other !== 'testing' || layer === 'testing')
    .map((other) => `layer:${other}`),
  bannedExternalImports: isPure(layer) ? IO : [],
}));

export default defineConfig(
  { ignores: ['dist', '.nx', 'coverage', '**/assembly'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: ['error', 'always', { null: 'ignore' }] } },
  {
    files: ['**/*.ts'],
    ignores: TESTS,
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: './tsconfig.json', tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowBoolean: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    files: ['{apps,packages}/**/src/**/*.ts'],
    ignores: TESTS,
    plugins: { '@nx': nx },
    rules: {
      '@nx/enforce-module-boundaries': [
        'error',
        // Tests everywhere use the testing package, which Nx would count as a cycle.
        { depConstraints, ignoredCircularDependencies: [['*', '@kube-usher/testing']] },
      ],
    },
  },
  {
    files: TESTS,
    extends: [typescript.configs.recommended],
    languageOptions: { globals: globals.jest },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
);
