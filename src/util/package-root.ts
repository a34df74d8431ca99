import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';

/** The files that a runner reads long after it has started. */
const RUNNER_FILE_GLOBS = [
  'templates/**',
  'dist/grammars/*',
  'dist/runner.{js,cjs}',
  'dist/octokit.cjs',
  'dist/sandbox*.{cjs,jar}',
];
/** The sample's plans and tests would be found by tools that search the repository. */
const EXCLUDED_GLOBS = ['templates/sample/**'];

let packageCopyDirectory: string | undefined;

/** A path in the installed package, whether this code runs from a bundle in `dist/` or from `src/`. */
export function getPackagePath(...parts: string[]): string {
  if (packageCopyDirectory) return path.join(packageCopyDirectory, ...parts);
  const fromBundle = path.dirname(__dirname);
  const root = fs.existsSync(path.join(fromBundle, 'templates')) ? fromBundle : path.dirname(fromBundle);
  return path.join(root, ...parts);
}

function linkOrCopy(from: string, to: string): void {
  try {
    fs.linkSync(from, to);
  } catch {
    fs.copyFileSync(from, to);
  }
}

/** All the files that a runner needs: each one's name in the package, and its path. */
export function listRunnerFiles(): [string, string][] {
  const names = globSync(RUNNER_FILE_GLOBS, { cwd: getPackagePath(), dot: true, ignore: EXCLUDED_GLOBS });
  return names.map((name) => [name, getPackagePath(name)]);
}

/**
 * Copies the runner's files to `directory` and reads them from there from now on: VS Code deletes an extension's
 * directory on update.
 */
export function copyPackageTo(directory: string): void {
  for (const [name, file] of listRunnerFiles()) {
    fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
    linkOrCopy(file, path.join(directory, name));
  }
  packageCopyDirectory = directory;
}
