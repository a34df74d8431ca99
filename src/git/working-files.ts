import { readProcessOutputSync } from '../process/run-sync';
import { decodeNames } from '../util/file-names';
import { buildGitEnvironment, splitNulSeparated } from './git';

/**
 * Lists the files below `cwd` that are tracked, or are neither ignored nor in one of `excludedDirectories`. Paths are
 * relative to `cwd`. Outside a working tree the list is empty.
 */
export function listWorkingFilesSync(cwd: string, excludedDirectories: string[]): string[] {
  const excludeOptions = excludedDirectories.map((name) => `--exclude=${name}/`);
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...excludeOptions];
  const output = readProcessOutputSync('git', args, { cwd, env: buildGitEnvironment(undefined) });
  return output ? splitNulSeparated(decodeNames(output)) : [];
}
