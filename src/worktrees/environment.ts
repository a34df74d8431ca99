// Environment variables for processes in a worktree. The user's variables often point to their checkout, and so to the
// wrong code.
import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { PYTHON_MANAGERS } from '../config/components/python';
import { isInside, toRealPath } from '../util/files';

export interface WorkingCopy {
  checkout: string;
  worktree: string;
  subfolder: string;
}

export const SCRIPTS = process.platform === 'win32' ? 'Scripts' : 'bin';

/** These locate code or build output, so they are redirected even if the worktree has no such directory yet. */
const CODE_PATH_VARIABLES =
  /^((PYTHON|MYPY|CLASS|GO)PATH|(NODE|GEM|LUA|LD_LIBRARY|DYLD_LIBRARY|PKG_CONFIG|BUNDLE)_PATH|(RUBY|PERL5)LIB|GOWORK|GOBIN|BUNDLE_GEMFILE|CARGO_TARGET_DIR|MIX_BUILD_(PATH|ROOT)|UV_PROJECT_ENVIRONMENT|VIRTUAL_ENV)$/;
/** These describe the user and their tools, and are never redirected. */
const USER_VARIABLES =
  /^(HOME|USERPROFILE|PWD|OLDPWD|_|SHELL|TMPDIR|TE?MP|CONDA_.*|(GIT|GH|XDG|SSH|CLAUDE|CODEX|RALPH)_.*)$/;

/** Maps a path in the user's checkout to the same path in the worktree. Returns null for any other path. */
export function mapToWorktreePath({ checkout, worktree }: WorkingCopy, file: string): string | null {
  if (!path.isAbsolute(file) || file.length > 1000 || file.includes('\n')) return null;
  const checkoutPath = [file, toRealPath(file)].find(
    (candidate) => isInside(checkout, candidate) && !isInside(worktree, candidate),
  );
  return checkoutPath ? path.join(worktree, path.relative(checkout, checkoutPath)) : null;
}

/** Finds the environment of a nested component, if only one has an environment that no package manager activates. */
function findNestedVenv(projectDirectory: string): string | undefined {
  const options = { cwd: projectDirectory, ignore: ['**/node_modules/**'], followSymbolicLinks: false };
  const venvs = globSync(['*/{.venv,venv}/pyvenv.cfg', '*/*/{.venv,venv}/pyvenv.cfg'], options)
    .map((file) => path.join(projectDirectory, path.dirname(file)))
    .filter((venv) => !PYTHON_MANAGERS.some(({ lockfile }) => fs.existsSync(path.join(venv, '..', lockfile))));
  return venvs.length === 1 ? venvs[0] : undefined;
}

/** Finds the Python environment under `root`: the counterpart of the active one, or one with a conventional name. */
export function findVenv(root: string, workingCopy: WorkingCopy, env: NodeJS.ProcessEnv): string | undefined {
  const worktreePath = mapToWorktreePath(workingCopy, env.VIRTUAL_ENV ?? '');
  const defaultPaths = [workingCopy.subfolder, ''].flatMap((directory) =>
    ['.venv', 'venv'].map((name) => path.join(directory, name)),
  );
  const venv = [...(worktreePath ? [path.relative(workingCopy.worktree, worktreePath)] : []), ...defaultPaths]
    .map((relativePath) => path.join(root, relativePath))
    .find((directory) => fs.existsSync(path.join(directory, 'pyvenv.cfg')));
  return venv ?? findNestedVenv(path.join(root, workingCopy.subfolder));
}

function redirectEntry(workingCopy: WorkingCopy, name: string, entry: string): string[] {
  const worktreePath = mapToWorktreePath(workingCopy, entry);
  if (!worktreePath) return [entry];
  if (CODE_PATH_VARIABLES.test(name)) return [worktreePath];
  // A tool that only the user's checkout has installed is still found, after the worktree's own.
  if (name.toUpperCase() === 'PATH') return [worktreePath, entry];
  return [fs.existsSync(worktreePath) ? worktreePath : entry];
}

/** Returns the variables that must override `env`. */
export function buildWorktreeEnvironment(
  workingCopy: WorkingCopy,
  env: NodeJS.ProcessEnv = process.env,
): Record<string, string> {
  const venv = findVenv(workingCopy.worktree, workingCopy, env);
  const userScripts = venv && env.VIRTUAL_ENV && path.join(env.VIRTUAL_ENV, SCRIPTS);
  const overrides: Record<string, string> = {};
  for (const [name, value = ''] of Object.entries(env).filter(([variable]) => !USER_VARIABLES.test(variable))) {
    const entries = value.split(path.delimiter);
    const activated =
      venv && name.toUpperCase() === 'PATH'
        ? [path.join(venv, SCRIPTS), ...entries.filter((entry) => entry !== userScripts)]
        : entries;
    const newValue = activated.flatMap((entry) => redirectEntry(workingCopy, name, entry)).join(path.delimiter);
    if (newValue !== value) overrides[name] = newValue;
  }
  if (venv) overrides.VIRTUAL_ENV = venv;
  // If the worktree loses its .git, git must not discover the enclosing checkout.
  if (isInside(workingCopy.checkout, workingCopy.worktree))
    overrides.GIT_CEILING_DIRECTORIES = [
      path.dirname(workingCopy.worktree),
      ...(env.GIT_CEILING_DIRECTORIES ? [env.GIT_CEILING_DIRECTORIES] : []),
    ].join(path.delimiter);
  return overrides;
}
