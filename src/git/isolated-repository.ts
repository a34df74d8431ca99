// A sandboxed process can write the config and the hooks of a repository that is nested in a worktree. Both can name
// programs, so git opens such a repository through a temporary git directory that has neither.
// No mount can protect a repository that may be created anywhere, and overriding known config keys would miss those
// that a later git adds.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { RalphError } from '../util/errors';
import { listDirectory, readText, tryLstat } from '../util/files';
import { findGitDirectory, readGitLink } from './git-directory';
import { parseGitConfig } from './shared-state';

/** The entries of a git directory that hold its refs and its index. */
const COPIED_ENTRY = /^(HEAD|refs|packed-refs|reftable|logs|shallow|index|sharedindex\.\w+)$/;
/** Matches a `key\nvalue` entry that only describes how the repository is stored. */
const STORAGE_SETTING =
  /^(core\.(filemode|ignorecase|precomposeunicode|symlinks|autocrlf|eol)|extensions\.(objectformat|refstorage))\n\w+$/;
const BASE_SETTINGS = [
  'core.repositoryformatversion\n1',
  'core.fsmonitor\nfalse',
  // With a separate common directory, git reads `core.worktree` only from config.worktree.
  'extensions.worktreeconfig\ntrue',
  'uploadpack.allowanysha1inwant\ntrue',
];

/** Formats `section.name\nvalue` entries as a config file. */
function formatConfig(entries: string[]): string {
  const formatEntry = (_entry: string, section: string, name: string, value: string): string =>
    `[${section}]\n${name} = "${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"\n`;
  return entries.map((entry) => entry.replace(/^(\w+)\.(\w+)\n(.*)$/s, formatEntry)).join('');
}

/** Timestamps are preserved, since git compares the index's with those of the files. */
function copyRefsAndIndex(source: string, target: string): void {
  for (const name of listDirectory(source).filter((entry) => COPIED_ENTRY.test(entry))) {
    // Git would write the index through a symlink.
    if (name === 'index' && !tryLstat(path.join(source, name))?.isFile()) continue;
    fs.cpSync(path.join(source, name), path.join(target, name), { recursive: true, preserveTimestamps: true });
  }
}

/** Turns off the filters of the user's global config too. `cwd` is from `useIsolatedRepository`. */
export function disableFilters(cwd: string): void {
  fs.writeFileSync(path.join(cwd, 'common', 'info', 'attributes'), '* -filter\n');
}

/**
 * Calls `task` with a temporary directory in which git sees the files, index, refs and objects of `repository`. New
 * objects are deleted afterwards. `task` must write no ref, since a copied one may be a symlink, and must not let git
 * start in a submodule, as `git add` does. Throws `git` if `repository` has no git directory.
 */
export async function useIsolatedRepository<T>(repository: string, task: (cwd: string) => Promise<T>): Promise<T> {
  const sourceGitDir = findGitDirectory(repository);
  if (!sourceGitDir || !fs.existsSync(path.join(sourceGitDir, 'HEAD')))
    throw new RalphError('git', `${repository} is not a git repository.`);
  const sourceCommonDir = readGitLink(path.join(sourceGitDir, 'commondir')) ?? sourceGitDir;
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-nested-'));
  try {
    const sourceConfig = await parseGitConfig(cwd, readText(path.join(sourceCommonDir, 'config')) ?? '');
    const storageSettings = [...sourceConfig.values()].filter((entry) => STORAGE_SETTING.test(entry));
    const gitDirName = sourceGitDir === sourceCommonDir ? 'common' : 'linked';
    const files = {
      '.git': `gitdir: ${gitDirName}\n`,
      'common/config': formatConfig([...BASE_SETTINGS, ...storageSettings]),
      'common/info/exclude': readText(path.join(sourceCommonDir, 'info', 'exclude')) ?? '',
      'common/objects/info/alternates': `${path.join(sourceCommonDir, 'objects')}\n`,
      [`${gitDirName}/config.worktree`]: formatConfig([`core.worktree\n${repository}`]),
      ...(gitDirName === 'linked' && { 'linked/commondir': '../common\n' }),
    };
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
      fs.writeFileSync(path.join(cwd, name), content);
    }
    copyRefsAndIndex(sourceCommonDir, path.join(cwd, 'common'));
    if (gitDirName === 'linked') copyRefsAndIndex(sourceGitDir, path.join(cwd, 'linked'));
    return await task(cwd);
  } finally {
    await fs.promises.rm(cwd, { recursive: true, force: true });
  }
}
