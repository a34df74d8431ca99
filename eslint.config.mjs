import fs from 'node:fs';
import path from 'node:path';
import js from '@eslint/js';
import { createTypeScriptImportResolver } from 'eslint-import-resolver-typescript';
import { importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const listFormatDirectories = () =>
  fs
    .globSync('*/index.ts', { cwd: path.join(import.meta.dirname, 'src/plans/formats') })
    .map((file) => path.dirname(file))
    .filter((name) => name !== 'task');

// The subdirectories of each directory, highest layer first; `.` stands for the directory's own files. An import may
// point only to a lower layer, so no two directories can form a cycle.
const LAYERS = {
  src: [
    ['.', 'daemon'],
    ['editor', 'cli', 'remote'],
    ['runner', 'webview'],
    ['workflows'],
    ['delivery'],
    ['jobs', 'mutation', 'setup'],
    ['verification'],
    ['planning'],
    ['client', 'run-context'],
    ['runs', 'prompts'],
    ['agents', 'audit'],
    ['checks', 'prp', 'sandbox', 'worktrees'],
    ['config'],
    ['plans'],
    ['git', 'github', 'shell'],
    ['process'],
    ['redaction'],
    ['util'],
  ],
  'src/agents': [['.'], ['acp'], ['claude'], ['common']],
  'src/audit': [['.'], ['rules'], ['settings', 'tests'], ['change'], ['syntax']],
  'src/checks': [['.'], ['reports']],
  'src/checks/reports': [['.'], ['runners'], ['formats']],
  'src/config': [['.'], ['components']],
  'src/delivery': [['.'], ['pull-request'], ['merge'], ['progress'], ['history']],
  'src/editor': [['commands'], ['views'], ['panels'], ['ui'], ['workspace'], ['state']],
  'src/planning': [['.'], ['overlay']],
  'src/plans': [['.'], ['formats'], ['parsing'], ['model']],
  'src/plans/formats': [['.'], ['task'], listFormatDirectories(), ['common']],
  'src/plans/formats/gsd': [
    ['.', 'progress'],
    ['documents', 'plan', 'roadmap'],
  ],
  'src/remote': [['hosts'], ['transfer']],
  'src/runner': [['requests'], ['core']],
  'src/runs': [['journal', 'policy', 'report'], ['model']],
  'src/shell': [['normalize'], ['.']],
  'src/webview': [
    ['.'],
    ['review'],
    ['artifacts', 'gate', 'run'],
    ['graph', 'markdown'],
    ['components'],
    ['state'],
    ['protocol'],
  ],
  'src/workflows': [['.'], ['plan'], ['interventions'], ['milestone', 'phase'], ['prp', 'review', 'worktree']],
};

for (const file of fs.globSync('src/**/*.{ts,tsx}', { cwd: import.meta.dirname })) {
  const names = [...path.dirname(file).split(path.sep), '.'];
  for (let depth = 1; depth < names.length; depth++) {
    const parent = names.slice(0, depth).join('/');
    if (!(LAYERS[parent]?.flat() ?? ['.']).includes(names[depth]))
      throw new Error(`${file} is in no layer. Add '${names[depth]}' to LAYERS['${parent}'] in eslint.config.mjs.`);
  }
}

// Any directory below their own may import these, since they import nothing from it.
const LEAF_MODULES = [path.join(import.meta.dirname, 'src/plans/formats/gsd/{names,paths}.ts')];

const layerZones = Object.entries(LAYERS).flatMap(([parent, layers]) => {
  const toGlob = (name) => (name === '.' ? `./${parent}/*` : `./${parent}/${name}/**`);
  return layers.flatMap((layer, index) =>
    layer.flatMap((name) => {
      const forbidden = layers
        .slice(0, index + 1)
        .flat()
        .filter((other) => other !== name);
      const message = `An import may point only to a lower layer: see LAYERS['${parent}'] in eslint.config.mjs.`;
      return forbidden.length
        ? { target: toGlob(name), from: forbidden.map(toGlob), except: LEAF_MODULES, message }
        : [];
    }),
  );
});

// Each of these modules may be imported by one directory only.
const RESTRICTED_IMPORTS = {
  vscode: 'editor/',
  'simple-git': 'git/',
  'node:child_process': 'process/',
  'cross-spawn': 'process/',
};
const restrictImports = (allowedDirectory) => ({
  'no-restricted-imports': [
    'error',
    ...Object.entries(RESTRICTED_IMPORTS)
      .filter(([, directory]) => directory !== allowedDirectory)
      .map(([name, directory]) => ({ name, message: `Only src/${directory} may import this.` })),
  ],
});

const NESTED_SPREAD = {
  selector: 'ObjectExpression > SpreadElement > ObjectExpression',
  message: 'Write the keys out.',
};
// Matches the text of a string or of a regular expression. A selector cannot contain a literal slash.
const FORMAT_PATH_PATTERN = String.raw`/(?<!\w)\.(planning|kiro|specify)\b|\b(openspec|superpowers|specs|workstreams)\\?\x2f|\btasks\\?\.md|(?<!LOOP-)\b(PLAN|ROADMAP|STATE|REQUIREMENTS|PROJECT|SUMMARY|VERIFICATION|UAT|USER-SETUP|RESEARCH|CONTEXT|CONTRACTS)\b\S*\.md/`;
const TEMPLATE_NAME = "CallExpression[callee.property.name='render'] > Literal";
const FORMAT_PATH = {
  selector: `Literal[raw=${FORMAT_PATH_PATTERN}]:not(${TEMPLATE_NAME}), TemplateElement[value.raw=${FORMAT_PATH_PATTERN}]`,
  message: "Only src/plans/formats/ may contain a format's paths. Export a function from the format's directory.",
};

export default tseslint.config(
  { ignores: ['dist', 'out', '.vscode-test'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked, importX.flatConfigs.typescript],
    languageOptions: { parserOptions: { projectService: true } },
    settings: { 'import-x/resolver-next': [createTypeScriptImportResolver()] },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      'no-restricted-syntax': ['error', NESTED_SPREAD, FORMAT_PATH],
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      'import-x/no-restricted-paths': ['error', { zones: layerZones }],
      ...restrictImports(),
    },
  },
  { files: ['src/extension.ts', 'src/editor/**'], rules: restrictImports('editor/') },
  { files: ['src/plans/formats/**/*.ts'], rules: { 'no-restricted-syntax': ['error', NESTED_SPREAD] } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['src/git/**'], rules: restrictImports('git/') },
  { files: ['src/process/**'], rules: restrictImports('process/') },
);
