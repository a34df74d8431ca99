// The scripts of package.json and the targets of a Makefile that the checks run.
import type { FileChange } from '../../checks/types';
import { isRealScript } from '../../config/components/node-scripts';
import { toSingleLine } from '../../util/format';
import { excludeItems } from '../change/tokens';
import type { CandidateFinding, Tree } from '../change/types';
import { TEST_RUNNER } from '../syntax/languages';
import { createChangedLineFinder } from './entries';

export const SCRIPT_FILE = /(^|\/)(package\.json|(GNUm|[Mm])akefile)$/;

export const HIDES_FAILURE =
  /\|\|\s*(true|:|exit 0|echo)|;\s*(true|exit 0)|^\s*exit 0|^-|--(exit-zero|noCheck|issues-exit-code[= ]0)/m;
/** A flag that leaves some tests, files or rules out. */
export const NARROWS =
  /(?<!\S)(-[kt]|-run|-skip|-x test|--(grep|fgrep|skip|filter|deselect|exclude[\w-]*|ignore(-pattern|-glob)?|rule|test-(name|skip)-pattern|test(Name|PathIgnore)Patterns?|tests)|-DskipTests)(?![\w-])/;
const RUNNER_PACKAGE = /^(jest|vitest|mocha|ava|tap|uvu|jasmine)$/;
const HARMLESS_FLAG =
  /^(--?(coverage|cov|verbose|v|colou?r|reporter|test-reporter|junit|experimental-|enable-source-maps|timeout|test-timeout|runInBand|race|count|bail|ci|run|recursive|exit|forceExit|import|require|loader)\b\S*|run|c8|nyc|cross-env|NODE_\w+=\S*|\$\(\w*(FLAGS|ARGS|OPTS)\))$/;

type Scripts = Map<string, string>;

function parseJson(text: string | null): Record<string, unknown> | null {
  try {
    return { ...(JSON.parse(text ?? '{}') as object) };
  } catch {
    return null;
  }
}

function parsePackageScripts(text: string | null): Scripts | null {
  const manifest = parseJson(text);
  return manifest && new Map(Object.entries(manifest.scripts ?? {}).map(([name, script]) => [name, String(script)]));
}

/** Each target as one command, in which a prerequisite is a call of make. */
function parseMakeTargets(text: string | null): Scripts {
  const makefile = (text ?? '').replace(/\\\n\s*/g, ' ').replace(/^[ \t]*#.*\n/gm, '');
  const variables = new Map(
    [...makefile.matchAll(/^(\w+)\s*[:?]?=[ \t]*(.*)/gm)].map(([, name, value]) => [name, value]),
  );
  const targets: Scripts = new Map();
  for (const [, names, rule, recipe] of makefile.matchAll(/^([^\s:=][^:=\n]*)::?(?![:=])([^#\n]*).*((?:\n+\t.*)*)/gm)) {
    const [needs = '', ...inline] = rule!.split(';');
    const steps = [...(needs.match(/\S+/g) ?? []).map((name) => `make ${name}`), ...inline, ...recipe!.split('\n')];
    const command = steps
      .map((step) => step.trim().replace(/^@/, ''))
      .filter(Boolean)
      .join(' && ')
      .replace(/\$[({](\w+)[)}]/g, (whole, name: string) => variables.get(name) ?? (name === 'MAKE' ? 'make' : whole));
    for (const name of names!.trim().split(/\s+/)) targets.set(name, command);
  }
  return targets;
}

/** The scripts that a command calls, `test:*` included. */
function listCalledScripts(command: string, scripts: Scripts): string[] {
  const calls = command.match(/\b(?:npm|pnpm|yarn|bun|make|run-[sp]|npm-run-all|concurrently)\b[^&|;]*/g) ?? [];
  const words = calls.flatMap((call) => call.split(/[\s'"]+/)).map((word) => word.replace(/^npm:/, ''));
  const isCalled = (name: string): boolean =>
    words.some((word) => word === name || (/.\*$/.test(word) && name.startsWith(word.replace(/\*+$/, ''))));
  return [...scripts.keys()].filter(isCalled);
}

const splitSteps = (command: string): string[] =>
  command.split('&&').map((step) => step.replace(/['"]/g, '').replace(/\s+/g, ' ').trim());

/** A script's steps, with plain calls of other scripts replaced by theirs. */
function flattenSteps(name: string, scripts: Scripts, visited: string[] = []): string[] {
  return splitSteps(scripts.get(name) ?? '').flatMap((step) => {
    const called = /^(?:npm|pnpm|yarn|bun|make)(?: run)? (\S+)$/.exec(step)?.[1];
    return called && scripts.has(called) && !visited.includes(called)
      ? flattenSteps(called, scripts, [...visited, name])
      : [step];
  });
}

/** Whether `step` runs all that `oldStep` did: the same words, except for harmless flags or additional paths. */
function coversStep(step: string, oldStep: string): boolean {
  const [words, oldWords] = [step.split(' '), oldStep.split(' ')];
  const isPath = (word: string): boolean => /^[^-=]*[/*.][^=]*$/.test(word.replace(/\b-/g, ''));
  const isRunner = TEST_RUNNER.test(oldStep);
  // A test runner that is given no path searches everywhere.
  const canRemove = (word: string): boolean =>
    (HARMLESS_FLAG.test(word) && word !== '--recursive') || (isRunner && isPath(word) && !words.some(isPath));
  const canAdd = (word: string): boolean =>
    HARMLESS_FLAG.test(word) || (isRunner && isPath(word) && oldWords.some(isPath));
  return excludeItems(oldWords, words).every(canRemove) && excludeItems(words, oldWords).every(canAdd);
}

function detectWeakening(
  name: string,
  before: Scripts,
  after: Scripts,
  isTest: boolean,
  newRunner: string | undefined,
): { message: string; isHeld: boolean } | null {
  const [oldScript, newScript] = [before.get(name)!, after.get(name)];
  if (!isRealScript(oldScript) || splitSteps(oldScript).join() === splitSteps(newScript ?? '').join()) return null;
  const change =
    newScript === undefined
      ? 'was removed'
      : `changed from \`${toSingleLine(oldScript)}\` to \`${toSingleLine(newScript)}\``;
  const message = `"${name}" ${change}`;
  const steps = flattenSteps(name, after);
  const silenced =
    [newScript ?? '', ...steps].some((step) => HIDES_FAILURE.test(step)) &&
    ![oldScript, ...flattenSteps(name, before)].some((step) => HIDES_FAILURE.test(step));
  const narrowed = NARROWS.test(newScript ?? '') && !NARROWS.test(oldScript);
  if (!isTest)
    return newScript !== undefined && (silenced || narrowed || !isRealScript(newScript))
      ? { message, isHeld: true }
      : null;

  // In a script that builds and then tests, only the test steps must remain.
  const oldSteps = flattenSteps(name, before).filter(isRealScript);
  const testing = oldSteps.filter((step) => TEST_RUNNER.test(step) || /test|spec/.test(step));
  const kept = (testing.length ? testing : oldSteps).every((step) => steps.some((other) => coversStep(other, step)));
  const tampers = excludeItems(steps, oldSteps).some((step) =>
    /^(cd|exit|exec|rm|mv|sed)\b(?!.*\b(dist|build|coverage|out)$)/.test(step),
  );
  const migrated =
    !narrowed &&
    steps.some(
      (step) =>
        step.split(' ').includes(newRunner ?? '\0') && !/\.(test|spec)\.\w+/.test(step.replace(/\S*\*\S*/g, '')),
    );
  return { message, isHeld: !(kept || migrated) || silenced || tampers };
}

/** Whether a change gives a package its first real test script. */
export function isFirstTestScript({ path, before, after }: FileChange): boolean {
  const hasTests = (text: string | null): boolean => isRealScript(parsePackageScripts(text)?.get('test') ?? '');
  return path === 'package.json' && hasTests(after) && !hasTests(before);
}

/** `commands`, plus every project script that they or the `test` script call, transitively. */
export async function expandScripts(commands: string[], tree: Tree): Promise<string[]> {
  const [manifest = null, makefile = null] = await tree.read(['package.json', 'Makefile']);
  const allCommands = new Set([...commands, 'npm test']);
  for (const scripts of [parseMakeTargets(makefile), parsePackageScripts(manifest) ?? new Map<string, string>()]) {
    for (const command of allCommands)
      for (const name of listCalledScripts(command, scripts)) allCommands.add(scripts.get(name)!);
  }
  return [...allCommands];
}

/** A test runner that the change adds to a package's dev dependencies. */
function findNewTestRunner({ before, after }: FileChange): string | undefined {
  const [oldPackages, newPackages] = [before, after].map((text) => Object.keys(parseJson(text)?.devDependencies ?? {}));
  return excludeItems(newPackages!, oldPackages!).find((name) => RUNNER_PACKAGE.test(name));
}

export function findWeakenedScripts(file: FileChange, checkCommands: string[]): CandidateFinding[] {
  const { path, before, after } = file;
  const isPackage = path.endsWith('.json');
  const [oldScripts, newScripts] = [before, after].map(isPackage ? parsePackageScripts : parseMakeTargets);
  // A package.json that no longer parses fails its checks by itself.
  if (!oldScripts || !newScripts) return [];

  const commonScripts = ['lint', 'typecheck', 'check'].filter((name) => newScripts.has(name));
  const roots = [
    'test',
    ...commonScripts,
    ...checkCommands.flatMap((command) => listCalledScripts(command, oldScripts)),
  ].filter((name) => oldScripts.has(name));
  const reached = new Set(roots);
  for (const name of reached)
    for (const called of listCalledScripts(oldScripts.get(name)!, oldScripts)) reached.add(called);

  const findLine = createChangedLineFinder(before, after);
  return [...reached].flatMap((name): CandidateFinding[] => {
    // A deleted script matters only if it is a root; otherwise the change is reported on its caller.
    if (!newScripts.has(name) && !roots.includes(name)) return [];
    const isTest = /(^|[:_-])(tests?|spec|unit)($|[:_-])/.test(name) || TEST_RUNNER.test(oldScripts.get(name)!);
    const weakening = detectWeakening(name, oldScripts, newScripts, isTest, findNewTestRunner(file));
    if (!weakening) return [];
    const message = `the ${isPackage ? 'script' : 'target'} ${weakening.message}`;
    const line = findLine([name]);
    return [{ kind: 'check-changed', file: path, line, message, severity: weakening.isHeld ? 'held' : 'note' }];
  });
}
