// Node.js packages and workspaces, under npm, pnpm, Yarn or Bun.
import { detectManager, isWorkspaceMember, type Manager, NODE_LOCKFILES } from './node-install';
import { isRealScript, isRunByScript } from './node-scripts';
import { isBelowTestDirectory } from './paths';
import type { ProjectDirectory } from './project-directory';
import type { Candidate, Ecosystem, Toolchain } from './types';

const TEST_SCRIPTS = ['test', 'test:ci', 'test:run', 'test:unit'];
/** Each prefix runs a locally installed program, and never downloads one. */
const EXEC_PREFIXES = { npm: 'npx --no-install', pnpm: 'pnpm exec', yarn: 'yarn run', bun: 'bun run' };
const TEST_RUNNERS = [
  { name: 'vitest', command: 'vitest run', config: /^vitest\.(config|workspace)\./ },
  { name: 'jest', command: 'jest', config: /^jest\.config\./ },
  { name: 'mocha', command: 'mocha', config: /^\.mocharc\./ },
];

const findTestScript = (location: ProjectDirectory): string | undefined =>
  TEST_SCRIPTS.find((name) => isRealScript(location.readPackageJson().scripts?.[name]));

/** Infers the test command from a runner's config file, or from test files and a runner that they depend on. */
function inferTestCommand({ location, files, ancestors }: Candidate, manager: Manager): string | null {
  const testFiles = files.filter((file) => /\.(test|spec)\.([cm]?js|jsx|tsx|m?ts)$/.test(file));
  // An enclosing package that has a test command uses its runner itself, with its own config.
  const providers = [location, ...ancestors.flatMap((ancestor) => (ancestor.toolchain.test ? [] : ancestor.location))];
  const dependencyNames = providers
    .map((provider) => provider.readPackageJson())
    .flatMap(({ dependencies, devDependencies }) => Object.keys({ ...dependencies, ...devDependencies }));
  const runner =
    TEST_RUNNERS.find(({ config }) => location.listNames().some((name) => config.test(name))) ??
    TEST_RUNNERS.find(({ name }) => testFiles.length && dependencyNames.includes(name));
  if (runner) return `${EXEC_PREFIXES[manager]} ${runner.command}`;
  const javascriptFiles = testFiles.filter((file) => /\.test\.[cm]?js$/.test(file)).slice(0, 5);
  return /["']node:test["']/.test(location.readFiles(...javascriptFiles)) ? 'node --test' : null;
}

function detectNode(candidate: Candidate): Toolchain | null {
  const { location, ancestors } = candidate;
  const { name, scripts } = location.readPackageJson();
  const packageName = typeof name === 'string' ? name.trim() : '';
  const { manager, setup } = detectManager(location);
  const enclosing = ancestors.map((ancestor) => ({
    ...ancestor,
    isMember: isWorkspaceMember(ancestor.location, ancestor.relativePath),
  }));
  if (!enclosing.some(({ isMember }) => isMember) && isBelowTestDirectory(candidate.directory)) return null;

  const isRunByAncestor = (step: 'build' | 'test', script: string): boolean =>
    enclosing.some(({ location: root, relativePath, isMember, toolchain }) => {
      const command = toolchain[step];
      return command && isRunByScript(root, command, { relativePath, packageName, script, isMember });
    });
  const testScript = findTestScript(location);
  // `bun test` is Bun's own runner and ignores the script.
  const test = testScript
    ? `${manager} ${testScript === 'test' && manager !== 'bun' ? '' : 'run '}${testScript}`
    : inferTestCommand(candidate, manager);
  const build = isRealScript(scripts?.build) ? `${manager} run build` : null;
  const runnerScript = Object.entries(scripts ?? {}).find(
    ([script, body]) =>
      script.startsWith('test:') && TEST_RUNNERS.some((runner) => String(body).startsWith(runner.name)),
  )?.[0];
  const isTestedByAncestor = test !== null && isRunByAncestor('test', testScript ?? runnerScript ?? '');
  const isBuiltByAncestor = build !== null && isRunByAncestor('build', 'build');
  // A package with a lockfile of its own is a separate project, which the enclosing package's tests do not import.
  const isImportable = !location.hasEntry(...NODE_LOCKFILES) && enclosing.some(({ toolchain }) => toolchain.test);
  return {
    name: packageName,
    language: location.hasEntry('tsconfig.json') ? 'typescript' : 'javascript',
    setup,
    build: isBuiltByAncestor ? null : build,
    test: isTestedByAncestor ? null : test,
    isCheckedByAncestor: isTestedByAncestor || isBuiltByAncestor || isImportable,
  };
}

export const NODE: Ecosystem = {
  name: 'node',
  manifest: /^package\.json$/,
  source: /\.([cm]?[jt]s|[jt]sx|vue|svelte|astro)$/,
  detect: detectNode,
};
