// Where projects write JUnit XML and TAP files.
import path from 'node:path';
import { formatFileStamp, listDirectory, tryLstat } from '../../../util/files';

const COMMON_REPORT_DIRECTORIES = [
  '.',
  'reports',
  'reports/junit',
  'test-results',
  'test-reports',
  'junit',
  'coverage',
  'build',
];

const splitCommand = (command: string): string[] => command.split(/[\s=;&|<>'"()]+/).filter(Boolean);

/** `cwd`, and each directory that `command` changes to. */
export function listWorkingDirectories(command: string, cwd: string): string[] {
  const words = splitCommand(command);
  const targets = words.filter((_, index) => words[index - 1] === 'cd');
  return [...new Set([cwd, ...targets.map((directory) => path.resolve(cwd, directory))])];
}

/** The `.xml` and `.tap` files in the common directories and at the paths in `command`, each with its version. */
export function listReportFiles(command: string, cwd: string): Map<string, string> {
  const words = splitCommand(command);
  const directories = [...COMMON_REPORT_DIRECTORIES, ...words.filter((word) => /report|result|junit/i.test(word))];
  const files = listWorkingDirectories(command, cwd).flatMap((root) => [
    ...directories.flatMap((directory) =>
      listDirectory(path.resolve(root, directory)).map((name) => path.resolve(root, directory, name)),
    ),
    ...words.map((word) => path.resolve(root, word)),
  ]);
  return readFileVersions(files.filter((file) => /\.(xml|tap)$/.test(file)));
}

/** Maps each regular file of `files` to a value that changes when it is written. */
export function readFileVersions(files: readonly string[]): Map<string, string> {
  return new Map(
    files.toSorted().flatMap((file) => {
      const stats = tryLstat(file);
      return stats?.isFile() ? [[file, formatFileStamp(stats)] as const] : [];
    }),
  );
}
