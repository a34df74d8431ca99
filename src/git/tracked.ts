// Lists the files in a checkout's index.
import { runGit, splitNulSeparated } from './git';

const SUBMODULE_MODE = '160000';

export interface TrackedFile {
  gitPath: string;
  /** Its mode, object, stage and path, as `ls-files --stage` prints them. */
  entry: string;
  isSubmodule: boolean;
  /** Git checks and writes it normally: it is not conflicted, assume-unchanged or skip-worktree. */
  isWatched: boolean;
}

export async function listTrackedFiles(checkout: string): Promise<TrackedFile[]> {
  return splitNulSeparated(await runGit(checkout, ['ls-files', '-z', '-v', '--stage'])).map((tagged) => {
    const entry = tagged.slice('H '.length);
    return {
      gitPath: entry.slice(entry.indexOf('\t') + 1),
      entry,
      isSubmodule: entry.startsWith(SUBMODULE_MODE),
      isWatched: tagged.startsWith('H '),
    };
  });
}
