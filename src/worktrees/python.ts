// A per-worktree Python environment, layered over the user's. It sees their packages and downloads nothing, but the
// project's code comes from the worktree, and installs stay in the worktree.
import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { PYTHON_MANIFESTS } from '../config/components/python';
import { type ProcessResult, runProcess } from '../process/run';
import { getErrorMessage, RalphError, tryOrNull } from '../util/errors';
import { listDirectory, readBytes, readText, toRealPath, tryLstat } from '../util/files';
import { findVenv, mapToWorktreePath, SCRIPTS, type WorkingCopy } from './environment';

/** Files that `pip install -e` and similar commands write to direct imports to a project's source. */
const PATH_FILE_PATTERN = /\.(pth|egg-link)$|^_+editable.*\.py$/;
const MAX_SCRIPT_BYTES = 2 ** 20;
const MAX_SYSTEM_SCRIPT_BYTES = 2 ** 13;
const PROBE = `import importlib.util, json, os, site, sys, sysconfig
sites = [each for each in sys.path if each in site.getsitepackages() + [site.getusersitepackages()]]
print(json.dumps({"sites": sites, "scripts": sysconfig.get_path("scripts"), "isVenv": sys.prefix != sys.base_prefix,
  "executable": sys.executable, "userScripts": os.path.join(site.getuserbase(), "bin"),
  "hasPip": importlib.util.find_spec("pip") is not None}))`;
const PIP_LAUNCHER = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n';

interface Interpreter {
  sites: string[];
  executable: string;
  scripts: string;
  userScripts: string;
  isVenv: boolean;
  hasPip: boolean;
}

/** Rewrites each occurrence of the checkout path, but not of a directory whose name only has it as a prefix. */
function rewriteCheckoutPaths(text: string, { checkout, worktree }: WorkingCopy): string {
  const escapeBackslashes = (directory: string): string => directory.replaceAll('\\', '\\\\');
  const replacePath = (input: string, from: string, to: string): string =>
    input.split(from).reduce((result, segment) => result + (/^[\w.-]/.test(segment) ? from : to) + segment);
  return text.includes(checkout)
    ? replacePath(text, checkout, worktree)
    : replacePath(text, escapeBackslashes(checkout), escapeBackslashes(worktree));
}

function readPathFiles({ sites }: Interpreter): { name: string; text: string }[] {
  return sites.flatMap((packagesDirectory) =>
    listDirectory(packagesDirectory)
      .filter((name) => PATH_FILE_PATTERN.test(name))
      .map((name) => ({ name, text: readText(path.join(packagesDirectory, name)) ?? '' })),
  );
}

/** Scripts such as `pytest` hard-code the interpreter that they were installed for. */
function copyVenvScripts({ scripts }: Interpreter, directory: string): void {
  const [sourcePython = '', targetPython = ''] = [scripts, directory].map((entry) =>
    Buffer.from(path.join(entry, 'python')).toString('latin1'),
  );
  for (const name of listDirectory(scripts).filter((entry) => !tryLstat(path.join(directory, entry)))) {
    const file = path.join(scripts, name);
    const size = tryLstat(file)?.size ?? 0;
    const text = size < MAX_SCRIPT_BYTES ? readBytes(file)?.toString('latin1') : '';
    if (text?.includes(sourcePython))
      fs.writeFileSync(path.join(directory, name), text.split(sourcePython).join(targetPython), {
        encoding: 'latin1',
        mode: 0o755,
      });
    else if (tryLstat(file)?.isFile()) fs.copyFileSync(file, path.join(directory, name), fs.constants.COPYFILE_FICLONE);
  }
}

/** Outside a virtual environment, such scripts are among other programs, and only their first line identifies them. */
function copySystemScripts({ executable, scripts, userScripts }: Interpreter, directory: string): void {
  // The Python of a tool's own environment, such as pipx's, is a link to the same file from another directory.
  const resolveInterpreter = (file: string): string => [path.dirname(file), file].map(toRealPath).join();
  const interpreter = resolveInterpreter(executable);
  const readScript = (file: string): string =>
    fs.statSync(file).size < MAX_SYSTEM_SCRIPT_BYTES ? fs.readFileSync(file, 'latin1') : '';
  for (const source of new Set([userScripts, scripts, path.dirname(executable)]))
    for (const name of listDirectory(source)) {
      const [, program, body] = /^#!(\S+)(.*)$/s.exec(tryOrNull(() => readScript(path.join(source, name))) ?? '') ?? [];
      if (!program || resolveInterpreter(program) !== interpreter || tryLstat(path.join(directory, name))) continue;
      const shebang = Buffer.from(`#!${path.join(directory, 'python')}`).toString('latin1');
      fs.writeFileSync(path.join(directory, name), shebang + body, { encoding: 'latin1', mode: 0o755 });
    }
}

function fillVenv(venv: string, userInterpreter: Interpreter, workingCopy: WorkingCopy): void {
  const [packagesDirectory = ''] = globSync(['lib/*/site-packages', 'Lib/site-packages'], {
    cwd: venv,
    absolute: true,
    onlyDirectories: true,
    expandDirectories: false,
  });
  const source = path.join(workingCopy.worktree, workingCopy.subfolder, 'src');
  const isPackage = (name: string): boolean => fs.existsSync(path.join(source, name, '__init__.py'));
  // The file name sorts first, so it is read first. Python ignores .pth files in a directory that a .pth file names.
  const directories = [...(listDirectory(source).some(isPackage) ? [source] : []), ...userInterpreter.sites];
  fs.writeFileSync(path.join(packagesDirectory, '0-ralph-worktrees.pth'), `${directories.join('\n')}\n`);
  for (const { name, text } of readPathFiles(userInterpreter))
    fs.writeFileSync(path.join(packagesDirectory, name), rewriteCheckoutPaths(text, workingCopy));
  // Otherwise the shell may find another interpreter's pip, which would install there.
  for (const name of ['pip', 'pip3']) fs.writeFileSync(path.join(venv, SCRIPTS, name), PIP_LAUNCHER, { mode: 0o755 });
  (userInterpreter.isVenv ? copyVenvScripts : copySystemScripts)(userInterpreter, path.join(venv, SCRIPTS));
  fs.writeFileSync(path.join(venv, '.gitignore'), '*\n');
}

/**
 * Does nothing if the worktree has an environment, or if the user's Python has nothing to do with the project and set-up
 * does not install with pip (`needsPip`).
 */
export async function createPythonEnvironment(
  workingCopy: WorkingCopy,
  signal: AbortSignal,
  { needsPip = false } = {},
): Promise<void> {
  const { checkout, worktree, subfolder } = workingCopy;
  const cwd = path.join(checkout, subfolder);
  const checkoutVenv = findVenv(checkout, workingCopy, process.env);
  const isPython = PYTHON_MANIFESTS.some((name) => fs.existsSync(path.join(cwd, name)));
  if (findVenv(worktree, workingCopy, process.env) || !(checkoutVenv || isPython || needsPip)) return;
  const activeVenv = process.env.VIRTUAL_ENV ?? checkoutVenv;
  const python = activeVenv
    ? path.join(activeVenv, SCRIPTS, 'python')
    : process.platform === 'win32'
      ? 'python'
      : 'python3';
  const runPython = (...args: string[]): Promise<ProcessResult> =>
    runProcess({ argv: [python, ...args], cwd, signal, timeoutMs: 60_000 });
  // A Python that does not start is for the checks to report.
  const probeOutput = /^\{"sites".*/m.exec((await runPython('-c', PROBE)).output)?.[0];
  if (!probeOutput) return;
  const userInterpreter = JSON.parse(probeOutput) as Interpreter;
  if (
    !needsPip &&
    !userInterpreter.isVenv &&
    readPathFiles(userInterpreter).every(({ text }) => rewriteCheckoutPaths(text, workingCopy) === text)
  )
    return;
  const venv =
    (checkoutVenv && mapToWorktreePath(workingCopy, checkoutVenv)) ?? path.join(worktree, subfolder, '.venv');
  if (fs.existsSync(venv)) return;
  try {
    const pipOptions = needsPip && !userInterpreter.hasPip ? [] : ['--without-pip'];
    const { exitCode, output } = await runPython('-I', '-m', 'venv', ...pipOptions, venv);
    if (exitCode !== 0) throw new Error(output);
    fillVenv(venv, userInterpreter, workingCopy);
  } catch (error) {
    fs.rmSync(venv, { recursive: true, force: true });
    const remediation =
      'Have worktree.setup in ralph-worktrees.yaml make one (`python3 -m venv .venv`), then try again.';
    throw new RalphError(
      'setup',
      `The worktree could not get a Python environment of its own. ${remediation}\n${getErrorMessage(error)}`,
    );
  }
}
