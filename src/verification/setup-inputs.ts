// Finds the tracked files that set-up is known to read.
import path from 'node:path';
import { isLockfile } from '../config/detect';
import { listTrackedFiles } from '../git/tracked';
import { readJson, readText, tryLstat } from '../util/files';
import { computeDigest } from '../util/text';
import type { WorkingCopy } from '../worktrees/environment';

/** Files that installers read, besides the lockfiles that imply an install. */
const MANIFEST =
  /(^|\/)(package\.json|\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|patches\/.+\.patch|[^/]+\.prisma|[^/]*(requirements|constraints)[^/]*(\/[^/]+)?\.txt|pyproject\.toml|setup\.(py|cfg)|environment\.ya?ml|(Pip|Gem|Pod)file|composer\.json|[^/]+\.lock|mix\.exs|pubspec\.yaml)$/;
const SCRIPT_FILE = /(\.([cm]?[jt]s|py|rb|(ba|z)?sh|ps1|mk)|(^|\/)[^/.]+)$/;
const SCRIPT_EXTENSIONS = ['', '.js', '.cjs', '.mjs', '.ts', '.json', '.py', '.rb'];
const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall', 'prepare'];
/** An install script that reads no source file. */
const SOURCE_INDEPENDENT_SCRIPT = /^(npx )?(husky|simple-git-hooks|lefthook|patch-package|only-allow)\b[^;&]*$/;
const MAX_SCRIPT_BYTES = 2 ** 20;

interface SetUpInputs {
  /** Identifies the commands and the files that they are known to read. */
  digest: string;
  /** Set-up runs the project's own scripts, which may read any other file too. */
  runsProjectCode: boolean;
}

/** A command or a script's text, and the git directory path against which its relative paths resolve. */
interface ScriptText {
  text: string;
  directory: string;
}

const splitPathWords = (text: string): string[] => [...new Set(text.split(/[\s"'`=;,&|<>()[\]{}]+/))].filter(Boolean);

/** Lists the scripts of the package.json at `gitPath` that an install or `commands` start, directly or not. */
function listPackageScripts(worktree: string, gitPath: string, commands: string[]): ScriptText[] {
  const manifest = readJson(path.join(worktree, gitPath)) as { scripts?: Record<string, unknown> } | null;
  const scripts = new Map(Object.entries({ ...manifest?.scripts }).map(([name, text]) => [name, String(text)]));
  const names = new Set([...INSTALL_SCRIPTS, ...commands.flatMap(splitPathWords)]);
  for (const name of names) for (const word of splitPathWords(scripts.get(name) ?? '')) names.add(word);
  return [...scripts]
    .filter(([name, text]) => names.has(name) && !SOURCE_INDEPENDENT_SCRIPT.test(text))
    .map(([, text]) => ({ text, directory: path.posix.dirname(gitPath) }));
}

/** Lists the `trackedPaths` that `scripts` name, and those that the named script files name in turn. */
function listNamedFiles(
  { worktree, subfolder }: WorkingCopy,
  trackedPaths: Set<string>,
  scripts: ScriptText[],
): Set<string> {
  const namedFiles = new Set<string>();
  const queue = [...scripts];
  for (const { text, directory } of queue) {
    const candidates = splitPathWords(text)
      .map((word) => (word === 'make' ? 'Makefile' : word))
      .flatMap((word) => [directory, subfolder].map((root) => path.posix.join(root, word)))
      .flatMap((stem) => SCRIPT_EXTENSIONS.map((extension) => stem + extension));
    for (const gitPath of candidates) {
      if (!trackedPaths.has(gitPath) || namedFiles.has(gitPath)) continue;
      namedFiles.add(gitPath);
      const file = path.join(worktree, gitPath);
      if (SCRIPT_FILE.test(gitPath) && (tryLstat(file)?.size ?? Infinity) <= MAX_SCRIPT_BYTES)
        queue.push({ text: readText(file) ?? '', directory: path.posix.dirname(gitPath) });
    }
  }
  return namedFiles;
}

/** The inputs are lockfiles, manifests, submodule commits, and the files that `commands` and install scripts name. */
export async function findSetUpInputs(workingCopy: WorkingCopy, commands: string[]): Promise<SetUpInputs> {
  const trackedFiles = commands.length ? await listTrackedFiles(workingCopy.worktree) : [];
  const trackedPaths = new Set(trackedFiles.map(({ gitPath }) => gitPath));
  const packageScripts = [...trackedPaths]
    .filter((gitPath) => path.posix.basename(gitPath) === 'package.json')
    .flatMap((gitPath) => listPackageScripts(workingCopy.worktree, gitPath, commands));
  const namedFiles = listNamedFiles(workingCopy, trackedPaths, [
    ...commands.map((text) => ({ text, directory: workingCopy.subfolder })),
    ...packageScripts,
  ]);
  const entries = trackedFiles
    .filter(
      ({ gitPath, isSubmodule }) =>
        isSubmodule || namedFiles.has(gitPath) || MANIFEST.test(gitPath) || isLockfile(gitPath),
    )
    .map(({ entry }) => entry);
  return {
    digest: computeDigest(JSON.stringify([commands, entries])),
    runsProjectCode: packageScripts.length > 0 || [...namedFiles].some((gitPath) => SCRIPT_FILE.test(gitPath)),
  };
}
