// Where the project's commands and settings make its test runner search for tests.
import { coversPath } from '../../util/glob';
import type { Tree } from '../change/types';
import { TEST_RUNNER } from '../syntax/languages';
import { loadSettingsGrammars } from './load-grammars';
import { isTestSelectionFile, parseTestSelection } from './selection';

/** The directories and globs that are searched for tests. With none, a test runner searches everywhere. */
export async function listTestLocations(commands: string[], tree: Tree | undefined): Promise<string[]> {
  const steps = commands.flatMap((command) => command.split(/&&|[;|]/)).filter((step) => TEST_RUNNER.test(step));
  const fromCommands = steps.flatMap((step) => step.split(/[\s'"]+/)).filter((word) => /^[^-].*[/*]/.test(word));
  const paths = (await tree?.list())?.filter((path) => !path.includes('/') && isTestSelectionFile(path)) ?? [];
  const contents = (await tree?.read(paths)) ?? [];
  await loadSettingsGrammars(paths);
  const listed = paths.flatMap((path, index) => parseTestSelection(path, contents[index] ?? null).includes);
  const configured = listed.flatMap(
    (entry) => /^(?:include|testMatch|roots|spec|testDir|testpaths) (.*)/.exec(entry)?.[1] ?? [],
  );
  return [...fromCommands, ...configured].map((location) =>
    location.replace('<rootDir>/', '').replace(/\.\.\.$/, '**'),
  );
}

export const isInTestLocations = (locations: string[], path: string): boolean =>
  locations.some((location) => coversPath(location, path));
