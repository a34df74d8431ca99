// Which nested packages a package's scripts run. If uncertain, a package is not run, and so gets its own command.
import path from 'node:path';
import picomatch from 'picomatch';
import { type Call, findPackageScript, listCalls, listNodesDeep } from '../../shell/programs';
import { splitCommandParts } from '../../shell/syntax';
import type { ProjectDirectory } from './project-directory';

interface NestedScript {
  relativePath: string;
  packageName: string;
  /** The name of the nested package's script. Empty if no script runs its tests. */
  script: string;
  isMember: boolean;
}

const RECURSIVE_ARGUMENT = /^(-r|--recursive|-ws|--workspaces|workspaces)$/;
const FILTER_OPTION = /^(--(filter|scope|workspace|prefix|cwd|dir|include|projects?)|-[FwCp])$/;
/** With one of these, which packages run depends on more than their names. */
const NARROWING_ARGUMENT = /^(affected|--(affected|since|ignore|exclude|no-private|from)\b|!)/;

/** False for npm's placeholder, and for any other script that only prints and exits. */
export function isRealScript(script: unknown): boolean {
  if (typeof script !== 'string') return false;
  return splitCommandParts(script).some((part) => !/^(echo|printf|exit|true|false|:)(\s|$)/.test(part));
}

const splitOptionValues = (args: string[]): string[] =>
  args.flatMap((word) => (/^-[\w-]+=/.test(word) ? word.split(/[=,]/) : word));

const selectsPackages = ({ args }: Call): boolean =>
  splitOptionValues(args).some((word) => RECURSIVE_ARGUMENT.test(word) || FILTER_OPTION.test(word));

/** Lists the calls of `command` and of the scripts that it runs. Calls that follow a `cd` are omitted. */
function expandCalls(root: ProjectDirectory, command: string, visitedScripts = new Set<string>()): Call[] {
  const calls = listCalls(listNodesDeep(command) ?? []);
  const cdIndex = calls.findIndex(({ program }) => program === 'cd');
  return calls.slice(0, cdIndex < 0 ? undefined : cdIndex).flatMap((call) => {
    const name = selectsPackages(call) ? null : findPackageScript(call);
    const script = name ? root.readPackageJson().scripts?.[name] : null;
    if (!name || typeof script !== 'string' || visitedScripts.has(name)) return [call];
    return expandCalls(root, script, visitedScripts.add(name));
  });
}

/** Whether `call` runs the nested script through a package manager or a task runner. */
function delegatesToPackage(call: Call, { relativePath, packageName, script, isMember }: NestedScript): boolean {
  const args = splitOptionValues(call.args);
  const isTaskRunner = /^(turbo|lerna)$/.test(call.program) || (call.program === 'nx' && args[0] === 'run-many');
  if (!isTaskRunner && findPackageScript(call) === null) return false;
  if (!args.includes(script) || args.some((word) => NARROWING_ARGUMENT.test(word))) return false;
  const filters = args.filter((word, index) => word && FILTER_OPTION.test(args[index - 1] ?? ''));
  if (!filters.length) return isMember && (isTaskRunner || args.some((word) => RECURSIVE_ARGUMENT.test(word)));
  return filters.some(
    (filter) =>
      path.posix.normalize(`${filter}/`) === `${relativePath}/` ||
      (isMember && [relativePath, packageName].some((name) => picomatch.isMatch(name, filter))),
  );
}

/** Whether `call` starts Vitest or Jest on a list of projects that includes the nested package. */
function includesProject(root: ProjectDirectory, { program, args }: Call, { relativePath }: NestedScript): boolean {
  if (!/^(vitest|jest)$/.test(program) || !args.every((word) => /^(run|--(run|ci|coverage))$/.test(word))) return false;
  const configFiles = root.listNames().filter((name) => /^(vitest|jest)\.(config|workspace)\./.test(name));
  const config = root.readFiles(...configFiles) + JSON.stringify(root.readPackageJson().jest ?? '');
  const projectList = configFiles.some((name) => name.includes('.workspace.'))
    ? config
    : (/\bprojects["']?\s*:\s*\[([^\]]*)/.exec(config)?.[1] ?? '');
  const globs = [...projectList.matchAll(/["'](?:<rootDir>\/|\.\/)?([^"'\s]+)["']/g)].map((match) => match[1]!);
  return !globs.some((glob) => glob.startsWith('!')) && globs.some((glob) => picomatch.isMatch(relativePath, glob));
}

/** Whether `command`, run in `root`, does the work of a nested package's script. */
export function isRunByScript(root: ProjectDirectory, command: string, nested: NestedScript): boolean {
  return expandCalls(root, command).some(
    (call) => delegatesToPackage(call, nested) || (nested.script !== 'build' && includesProject(root, call, nested)),
  );
}
