import path from 'node:path';
import { CONFIG_FILE } from '../config/schema';
import { SHELL_NAME } from '../process/shell';
import { isInside } from '../util/files';

export const PYTHON_TOOLS = /^(pytest|tox|nox|nose2|coverage|mypy|pyright|ruff|flake8|pylint|black|isort|pip|build)$/;
const SETUP_REMEDIATION = `or add its install to worktree.setup in ${CONFIG_FILE}`;

/**
 * A message for the user, if `output` shows that a program in `command` is not installed. What the tests print does not
 * count, nor does a project file, which the task may have had to write.
 */
export function describeMissingTool(command: string, output: string, cwd: string): string | null {
  const words = command.split(/[\s;&|()`'"]+/);
  const isTool = (name: string): boolean =>
    words.includes(name) && (!name.includes('/') || (path.isAbsolute(name) && !isInside(cwd, name)));

  for (const line of output.split(/\r?\n/)) {
    const fromShell = line.startsWith(`${SHELL_NAME}: `)
      ? (/^.*?: (?:line \d+: )?(?:exec: )?(\S+): (?:command )?not found$/.exec(line) ??
        /^.*?: (?:line \d+: )?(\/\S+): No such file or directory$/.exec(line))
      : null;
    const fromEnv = words.some((word) => /(^|\/)env$/.test(word))
      ? /^(?:\S*\/)?env: ['‘]?([^\s'’]+)['’]?: No such file or directory$/.exec(line)
      : null;
    const program = (fromShell ?? fromEnv)?.[1];
    if (program && isTool(program) && !new RegExp(`[<>]\\s*${program.replace(/\W/g, '\\$&')}`).test(command)) {
      return `${program} is not installed, or not on the PATH. Install it, ${SETUP_REMEDIATION}`;
    }

    const module = /^(?:[A-Z]:.*|\S*|\/.*)python[\d.]*(?:\.exe)?: No module named '?(\w+)'?$/.exec(line)?.[1];
    if (module && PYTHON_TOOLS.test(module) && new RegExp(`-m\\s*${module}\\b`).test(command)) {
      return `${module} is not installed for this Python. Install it with pip, ${SETUP_REMEDIATION}`;
    }
  }
  return null;
}
