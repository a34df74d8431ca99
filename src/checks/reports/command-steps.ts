// The programs that a command starts, in order, looking into package scripts, shell scripts and simple Makefiles.
import path from 'node:path';
import {
  buildWordPattern,
  type Call,
  findInnerScript,
  findOperandIndex,
  findPackageScript,
  isChecker,
  isTestCall,
  parseCall,
} from '../../shell/programs';
import { isOutsideWords, listShellNodes, parseLines } from '../../shell/syntax';
import { tryOrNull } from '../../util/errors';
import { readJson, readText, tryLstat } from '../../util/files';

export interface Step {
  call: Call;
  directory: string;
  /** It is known to start tests. */
  isRunner: boolean;
  /** It may consist of several steps, which cannot be listed. */
  isOpaque: boolean;
}

const MAX_SCRIPT_DEPTH = 5;
const MAX_SCRIPT_BYTES = 2 ** 16;
const TASK_RUNNER = /^(turbo|lerna|run-[sp]|npm-run-all2?)$/;
const PACKAGE_SELECTOR = /^(-[rFwC]|-ws|workspaces?|--(recursive|workspaces?|filter|prefix|dir|cwd)(=.*)?)$/;
const MULTIPLE_PACKAGES = /^(-r|-ws|workspaces|--recursive|--workspaces)$|\*|\.{3}/;
/** Programs that check nothing. */
const AUXILIARY_PROGRAM = buildWordPattern(
  'cd pushd popd echo printf exit set export true : tee cat head tail rm mkdir cp kill trap',
);
const SHELL = buildWordPattern('bash sh zsh dash');
const RECIPE_RUNNER = buildWordPattern('g?make just task rake tox nox invoke mage composer');
const LOOP_NODE = /For|While/;

export const selectsPackages = (call: Call): boolean =>
  findPackageScript(call) !== null && call.args.some((word) => PACKAGE_SELECTOR.test(word));

export const isFanOut = (call: Call): boolean =>
  TASK_RUNNER.test(call.program) || (selectsPackages(call) && call.args.some((word) => MULTIPLE_PACKAGES.test(word)));

const startsTests = (call: Call): boolean =>
  isTestCall(call) || (isFanOut(call) && call.args.some((word) => word.includes('test')));

/** Returns the package script `name` with its pre and post scripts, or null if there is no such script. */
export function readPackageScript(directory: string, name: string): string | null {
  const manifest = tryOrNull(() => readJson(path.join(directory, 'package.json')));
  const scripts = (manifest as { scripts?: Record<string, unknown> } | null)?.scripts;
  if (typeof scripts?.[name] !== 'string') return null;
  const steps = [`pre${name}`, name, `post${name}`].map((key) => scripts[key]);
  return steps.filter((step) => typeof step === 'string').join('\n');
}

/** Returns the recipe of a single literal target as a script, with a `make` call for each prerequisite that has a rule. */
function readMakeRecipe(directory: string, targets: string[]): string | null {
  const makefile = (readText(path.join(directory, 'Makefile')) ?? '').replace(/\\\r?\n/g, ' ');
  const rules = [...makefile.matchAll(/^([\w./-]+) *:(?!=)([^#\n]*).*((?:\n(?:\t.*|#.*|\r?$))*)/gm)];
  const findRules = (target?: string): RegExpExecArray[] => rules.filter(([, name]) => name === target);
  const [rule, ...otherRules] = targets.length === 1 ? findRules(targets[0]) : [];
  const [, , prerequisites = '', recipe = ''] = rule ?? [];
  if (!rule || otherRules.length || /[$;:]/.test(prerequisites) || /(^\t[@+-]*|[;&] *)\$/m.test(recipe)) return null;
  const calls = prerequisites.split(/\s+/).flatMap((name) => (findRules(name).length ? `make ${name}` : []));
  return calls.join('\n') + recipe.replace(/^\t[@+-]*/gm, '').replaceAll('\r', '');
}

/** Returns the script that `call` runs: null if it cannot be read, and undefined if `call` is an ordinary program. */
function readCalledScript(call: Call, directory: string): string | null | undefined {
  const { program, args, lead } = call;
  const innerScript = findInnerScript(call);
  if (innerScript !== null) return innerScript;
  const name = selectsPackages(call) ? null : findPackageScript(call);
  if (name) return readPackageScript(directory, name) ?? undefined;
  if (RECIPE_RUNNER.test(program)) return program === 'make' ? readMakeRecipe(directory, args) : null;
  const isShell = SHELL.test(program);
  const scriptPath = (isShell ? args[findOperandIndex(args)] : lead.at(-1)) ?? '';
  if (!isShell && (!scriptPath.includes('/') || isTestCall(call) || /^(mvnw|gradlew)$/.test(program))) return undefined;
  const file = path.resolve(directory, scriptPath);
  const stat = tryLstat(file);
  const text = stat?.isFile() && stat.size <= MAX_SCRIPT_BYTES ? readText(file) : null;
  return isShell || program.endsWith('.sh') || /^#!.*\b(ba|z|da)?sh\b/.test(text ?? '') ? text : undefined;
}

/** If no step is a known runner, every step except a compiler or a linter may be one. */
export function inferRunners(steps: Step[]): Step[] {
  if (steps.some(({ isRunner }) => isRunner)) return steps;
  return steps.map((step) => ({ ...step, isRunner: !isChecker(step.call) }));
}

/** Returns null if `script` is not valid shell, has a loop, or is nested more than `MAX_SCRIPT_DEPTH` deep. */
export function listSteps(script: string, cwd: string, depth = 0): Step[] | null {
  const nodes = parseLines(script)?.flatMap((line) => listShellNodes(line, isOutsideWords));
  if (!nodes || depth > MAX_SCRIPT_DEPTH || nodes.some(({ type }) => LOOP_NODE.test(type))) return null;
  let directory = cwd;
  return nodes.flatMap((node): Step[] => {
    const call = parseCall(node);
    if (call?.program === 'cd') directory = path.resolve(directory, call.args[0] ?? '');
    if (!call?.program || AUXILIARY_PROGRAM.test(call.program)) return [];
    const calledScript = readCalledScript(call, directory);
    if (calledScript === undefined) return [{ call, directory, isRunner: startsTests(call), isOpaque: false }];
    const steps = calledScript === null ? null : listSteps(calledScript, directory, depth + 1);
    if (!steps) return [{ call, directory, isRunner: true, isOpaque: true }];
    return isTestCall(call) ? inferRunners(steps) : steps;
  });
}
