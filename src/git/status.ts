import { runGit, splitNulSeparated } from './git';

export interface StatusEntry {
  /** Relative to the checkout's root. */
  path: string;
  tracked: boolean;
  /** The index differs from HEAD. */
  staged: boolean;
  /** It is in HEAD or the index, and not on disk. */
  deleted?: boolean;
}

export interface Status {
  head: string;
  branch: string | null;
  entries: StatusEntry[];
  /** Empty unless ignored files were requested. */
  ignored: string[];
}

/** How many space-separated fields come before the path, by the kind of porcelain v2 line. */
const FIELDS_BEFORE_PATH: Record<string, number> = { '1': 8, u: 10, '?': 1, '!': 1 };

export async function readStatus(checkout: string, extraArgs: string[] = []): Promise<Status> {
  const args = [
    'status',
    '--porcelain=v2',
    '-z',
    '--branch',
    '--no-ahead-behind',
    '--no-renames',
    '--untracked-files=all',
  ];
  const status: Status = { head: '', branch: null, entries: [], ignored: [] };
  for (const line of splitNulSeparated(await runGit(checkout, [...args, '--ignore-submodules=dirty', ...extraArgs]))) {
    const parts = line.split(' ');
    const [kind = '', key = '', value = ''] = parts;
    const pathFieldIndex = FIELDS_BEFORE_PATH[kind];
    if (pathFieldIndex) {
      const tracked = pathFieldIndex > 1;
      const path = parts.slice(pathFieldIndex).join(' ');
      if (kind === '!') status.ignored.push(path);
      else
        status.entries.push({ path, tracked, staged: tracked && key[0] !== '.', deleted: tracked && key[1] === 'D' });
    } else if (key === 'branch.oid') status.head = value;
    else if (key === 'branch.head' && value !== '(detached)') status.branch = value;
  }
  return status;
}

/** Lists untracked and ignored paths. */
export const listUntrackedPaths = ({ entries, ignored }: Pick<Status, 'entries' | 'ignored'>): string[] => [
  ...entries.flatMap((entry) => (entry.tracked ? [] : entry.path)),
  ...ignored,
];
