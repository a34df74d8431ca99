// The JUnit XML files that Maven and Gradle write in each module.
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { tryOrNull } from '../../../util/errors';
import { listDirectory } from '../../../util/files';
import { readJunit } from '../formats/junit';
import { listWorkingDirectories, readFileVersions } from '../formats/report-files';
import type { ReportedTest } from '../formats/reported-test';
import type { Invocation } from './adapter';

/** Matches the names of the build tool's manifests and programs. */
export function usesBuildTool({ command, cwd }: Invocation, names: RegExp): boolean {
  const hasManifest = (directory: string): boolean =>
    (tryOrNull(() => listDirectory(directory)) ?? []).some((name) => names.test(name));
  return names.test(command) || listWorkingDirectories(command, cwd).some(hasManifest);
}

/** The files that match `glob` in any module under `cwd`, each with its version. */
export function listModuleReports(cwd: string, glob: string): Map<string, string> {
  const ignore = ['**/node_modules/**', '**/src/{main,test}/**', '**/{classes,test-classes,resources}/**'];
  return readFileVersions(globSync(`**/${glob}`, { cwd, absolute: true, ignore, followSymbolicLinks: false }));
}

/** The report's directory is the scope, since modules may have classes of one name. */
export function* readModuleReport(file: string): Generator<ReportedTest> {
  for (const test of readJunit(file)) yield { ...test, scope: path.dirname(file) };
}
