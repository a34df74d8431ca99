// A merge changes the user's manifests, and never their installed packages.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { detectComponents } from '../../config/components/detect';
import { findNearestDirectory } from '../../config/components/paths';
import { listChangedFiles, readBlob } from '../../git/objects';
import type { Run } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { tryOrNull } from '../../util/errors';
import { formatList } from '../../util/format';
import { parseToml } from '../../util/toml';
import { toProjectPath } from '../../worktrees/workspace';

/** Cargo, Go, Gradle, Maven and .NET download what a build needs, so their files are not listed. */
const DEPENDENCY_FILES: Record<string, RegExp> = {
  node: /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
  python: /(^|\/)(pyproject\.toml|[^/]*requirements[^/]*(\/[^/]+)?\.txt|Pipfile(\.lock)?|(uv|poetry|pdm)\.lock)$/,
  ruby: /(^|\/)Gemfile(\.lock)?$/,
  php: /(^|\/)composer\.(json|lock)$/,
  elixir: /(^|\/)mix\.lock$/,
};
const parseJson = (text: string): unknown => tryOrNull((): unknown => JSON.parse(text));
/** The manifests that also hold scripts, versions and settings. */
const MANIFEST_PARSERS: Record<string, (text: string) => unknown> = {
  'package.json': parseJson,
  'composer.json': parseJson,
  'pyproject.toml': parseToml,
};

/** Lists the values of the dependency tables at any depth of `manifest`. */
function listDependencyTables(manifest: unknown): unknown[] {
  if (typeof manifest !== 'object' || manifest === null) return [];
  return Object.entries(manifest).flatMap(([key, value]): unknown[] =>
    /dependenc(ies|y-groups)$|^require(-dev)?$/i.test(key) ? [[key, value]] : listDependencyTables(value),
  );
}

async function hasDependencyChange(checkout: string, gitPath: string, revisions: string[]): Promise<boolean> {
  const parse = MANIFEST_PARSERS[path.posix.basename(gitPath)];
  if (!parse) return true;
  const blobs = await Promise.all(revisions.map((revision) => readBlob(checkout, revision, gitPath)));
  const [before, after] = blobs.map((blob) => listDependencyTables(parse(blob?.toString() ?? '')));
  return !isDeepStrictEqual(before, after);
}

/** Tells the user to install, if the change from `from` to `to` alters dependencies. `run`'s worktree must have `to`. */
export async function buildInstallHint(run: Run, from: string, to: string): Promise<string | undefined> {
  const { checkout } = run.origin;
  const changes: { file: string; ecosystem: string }[] = [];
  for (const { path: gitPath } of await listChangedFiles(checkout, from, to)) {
    const ecosystem = Object.entries(DEPENDENCY_FILES).find(([, pattern]) => pattern.test(gitPath))?.[0];
    if (ecosystem && (await hasDependencyChange(checkout, gitPath, [from, to])))
      changes.push({ file: toProjectPath(run.origin, gitPath), ecosystem });
  }
  if (!changes.length) return undefined;
  const components = detectComponents(getProjectDirectory(run));
  const commandLists = changes.map(({ file, ecosystem }) => {
    const candidates = components.filter((component) => component.ecosystem === ecosystem);
    const nearest = findNearestDirectory(new Set(candidates.map(({ directory }) => directory)), file);
    return candidates.find(({ directory }) => directory === nearest)?.setup ?? [];
  });
  const commands = [...new Set(commandLists.flat())].map((command) => `\`${command}\``);
  const files = formatList(changes.map(({ file }) => file));
  const howTo = commandLists.every((list) => list.length) ? `: run ${commands.join(', ')}` : '';
  return `The merge changed the dependencies in ${files}. Install them in your checkout${howTo}.`;
}
