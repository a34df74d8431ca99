// Explains a check that fails on a clean checkout by the ignored files that only the run's worktree has.
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { isGsdPath } from '../plans/formats/gsd/paths';
import type { RunWriter } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import type { Check } from '../runs/model/events';
import { readBytes, tryLstat } from '../util/files';
import { isSameContent, listFilesRecursively } from '../worktrees/files';
import { GENERATED, LEARNINGS } from '../worktrees/overlay-paths';
import { excludeToolOutputs } from '../worktrees/tool-activity';
import { isCache, isNamed, toAbsolutePath, toProjectPath } from '../worktrees/workspace';
import { CheckRunner } from './check-runner';
import { runWorktreeCheck } from './checks';
import { listSetUpCommands } from './setup-commands';

/** The installed packages of a `node_modules` directory or a Python environment. */
const PACKAGE_GLOBS = ['{lib/*,Lib}/site-packages/!(__pycache__)', '!(@*|.*)', '@*/*'];

/** An attempt's files. */
export interface CheckedWork {
  tree: string;
  /** The git paths in the run's worktree that are untracked or ignored. */
  untracked: string[];
  /** The files that the plan names, from the project root. */
  declaredFiles: string[];
  /** Those of `declaredFiles` that the attempt changed, and that git ignores. */
  ignoredProducts: string[];
}

const isPackagesDirectory = (directory: string): boolean =>
  path.basename(directory) === 'node_modules' || tryLstat(path.join(directory, 'pyvenv.cfg')) !== null;

/** Whether the file or directory `source` has content that `copy` lacks. Packages are compared by name. */
function hasExtraContent(source: string, copy: string): boolean {
  if (!tryLstat(source)?.isDirectory()) return !isSameContent(readBytes(source), readBytes(copy));
  if (isPackagesDirectory(source))
    return globSync(PACKAGE_GLOBS, { cwd: source, onlyFiles: false, expandDirectories: false }).some(
      (name) => !tryLstat(path.join(copy, name)),
    );
  return listFilesRecursively(source, ['**/__pycache__/**']).some((file) =>
    hasExtraContent(path.join(source, file), path.join(copy, file)),
  );
}

/**
 * Lists the untracked paths of the run's worktree that a check worktree lacks, or has with other content. They are
 * `expected` if no agent could commit them instead: the plan names one, or set-up does not install such packages.
 */
async function findDifferences(ctx: RunWriter, work: CheckedWork): Promise<{ files: string[]; isExpected: boolean }> {
  const workspace = getWorkspace(ctx);
  const isPackages = (file: string): boolean => isPackagesDirectory(toAbsolutePath(workspace, file));
  const untrackedFiles = work.untracked.flatMap((gitPath) => {
    // Packages that git does not ignore are listed file by file.
    const file = toProjectPath(workspace, gitPath.replace(/(?<=(^|\/)(node_modules|\.venv))\/.*/, ''));
    // Git lists an ignored `.ralph/` as one entry.
    const isGenerated =
      [...GENERATED, LEARNINGS].includes(file) ||
      file.startsWith('.ralph/') ||
      (isGsdPath(file) && !isNamed(work.declaredFiles, file));
    const isDerived = isCache(workspace, { path: gitPath, tracked: false, staged: false }) && !isPackages(file);
    return isGenerated || isDerived ? [] : file;
  });
  const candidates = await excludeToolOutputs(workspace, [...new Set(untrackedFiles)]);
  if (!candidates.length) return { files: [], isExpected: false };
  return new CheckRunner(ctx).inspect(work.tree, (projectDirectory) => {
    const files = candidates.filter((file) =>
      hasExtraContent(toAbsolutePath(workspace, file), path.join(projectDirectory, file)),
    );
    const isDeclared = (file: string): boolean =>
      isNamed(work.declaredFiles, file) ||
      work.declaredFiles.some((declared) => declared.startsWith(`${file.replace(/\/$/, '')}/`));
    const isUninstalled = (file: string): boolean =>
      isPackages(file) &&
      (!tryLstat(path.join(projectDirectory, file)) || !listSetUpCommands(ctx.run, projectDirectory).length);
    return { files, isExpected: files.some((file) => isDeclared(file) || isUninstalled(file)) };
  });
}

/**
 * Runs the commands of the `results` that `isFailure` selects in the run's worktree, or all of them if the work is an
 * ignored file. A command that passes only there gets `localFiles`, and its pass counts if those are expected.
 */
export async function compareWithWorktree(
  ctx: RunWriter,
  work: CheckedWork,
  results: Check[],
  isFailure: (result: Check) => boolean,
): Promise<Check[]> {
  const hasProducts = work.ignoredProducts.length > 0;
  if (!hasProducts && !results.some(isFailure)) return results;
  const { files, isExpected } = await findDifferences(ctx, work);
  if (!files.length) return results;
  const compared: Check[] = [];
  for (const result of results) {
    const local = (hasProducts || isFailure(result)) && (await runWorktreeCheck(ctx, result.command, work.tree));
    const passesOnlyLocally = local && isFailure(result) && !isFailure(local);
    if (passesOnlyLocally) compared.push({ ...(isExpected ? local : result), localFiles: files });
    else compared.push(local && isFailure(local) && (isExpected || hasProducts) ? local : result);
  }
  return compared;
}
