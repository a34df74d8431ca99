import path from 'node:path';
import { parseToml } from '../../util/toml';
import { quotePath } from './commands';
import { isBelowTestDirectory } from './paths';
import type { ProjectDirectory } from './project-directory';
import type { Candidate, Ecosystem, Toolchain } from './types';

export const PYTHON_MANIFESTS = [
  'pyproject.toml',
  'requirements.txt',
  'setup.py',
  'setup.cfg',
  'Pipfile',
  'pytest.ini',
  'manage.py',
];
export const PYTHON_MANAGERS = [
  { lockfile: 'poetry.lock', run: 'poetry run', install: 'poetry install --no-interaction' },
  { lockfile: 'uv.lock', run: 'uv run', install: 'uv sync --frozen' },
  { lockfile: 'pdm.lock', run: 'pdm run', install: 'pdm sync' },
  { lockfile: 'Pipfile.lock', run: 'pipenv run', install: 'pipenv sync --dev' },
];
export const PYTHON_TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$/;

/** Many systems have no `python`, and Windows has no `python3`. */
const PYTHON_PROGRAM = process.platform === 'win32' ? 'python' : 'python3';

/** Finds the package manager with the nearest lockfile, and the directory of that lockfile. */
function findManager(
  location: ProjectDirectory,
): { manager: (typeof PYTHON_MANAGERS)[number]; root: ProjectDirectory } | undefined {
  return location
    .listUpToRepositoryRoot()
    .flatMap((root) => PYTHON_MANAGERS.flatMap((manager) => (root.hasEntry(manager.lockfile) ? { manager, root } : [])))
    .at(0);
}

/** Returns the command that runs Django's `manage.py` in the environment of the project at `location`. */
export function buildDjangoCommand(location: ProjectDirectory, args: string): string {
  const managed = findManager(location);
  return `${managed ? `${managed.manager.run} python` : PYTHON_PROGRAM} manage.py ${args}`;
}

function detectPython({ location, directory, files, nestedDirectories, ancestors }: Candidate): Toolchain | null {
  if (isBelowTestDirectory(directory)) return null;
  const managed = findManager(location);
  const hasTests = location.hasEntry('pytest.ini') || files.some((file) => PYTHON_TEST_FILE.test(file));
  const configFiles = files.filter((file) => /^(.*requirements.*\.txt|[^/]*\.(toml|cfg|ini)|Pipfile)$/.test(file));
  const usesDjangoRunner =
    location.hasEntry('manage.py') &&
    !location.hasEntry('pytest.ini', 'conftest.py') &&
    !location.readFiles(...configFiles).includes('pytest');
  // A nested project has other dependencies, and one import error during collection aborts all of pytest's tests.
  const ignoreOptions = nestedDirectories.map((nested) => ` --ignore=${quotePath(nested)}`).join('');
  // `-m` puts the project on the import path.
  const test = usesDjangoRunner
    ? buildDjangoCommand(location, 'test')
    : `${managed?.manager.run ?? `${PYTHON_PROGRAM} -m`} pytest${ignoreOptions}`;
  const manifest: { project?: { name?: unknown }; tool?: { poetry?: { name?: unknown } } } = parseToml(
    location.readFiles('pyproject.toml'),
  );
  return {
    name: [manifest.project?.name, manifest.tool?.poetry?.name].find((name) => typeof name === 'string'),
    language: 'python',
    setup: managed && { command: managed.manager.install, location: managed.root },
    test: hasTests ? test : null,
    isCheckedByAncestor: managed?.root !== location && ancestors.some(({ toolchain }) => toolchain.test),
  };
}

export const PYTHON: Ecosystem = {
  name: 'python',
  manifest: new RegExp(`^(${PYTHON_MANIFESTS.join('|').replaceAll('.', '\\.')})$`),
  source: /\.pyi?$/,
  // A test directory lists its tools, and a module may be named setup.py. Both belong to the enclosing project.
  isManifestDirectory: (location) =>
    !/^tests?$/.test(path.basename(location.dir)) &&
    (!location.hasEntry('__init__.py') || location.hasEntry('pyproject.toml', 'requirements.txt')),
  detect: detectPython,
};
