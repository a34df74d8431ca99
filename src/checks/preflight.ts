// Finds a missing program before the command that needs it runs.
import { CONFIG_FILE } from '../config/schema';
import { findProgram } from '../process/detach';
import type { Executor } from '../process/run';
import { quoteShell, runShell } from '../process/shell';
import { listRequiredPrograms, type RequiredProgram } from '../shell/required-programs';
import { PYTHON_TOOLS } from './missing-tool';

const PROBE_TIMEOUT_MS = 60_000;
const FIND_MODULE = 'import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)';

interface Probe {
  /** A shell command that fails if the program is missing. */
  script: string;
  cause: string;
}

function buildProbes(command: string, role: string, { program, pythonModule = '' }: RequiredProgram): Probe[] {
  const prefix = `The ${role} command \`${command}\` cannot run:`;
  const programProbe = {
    script: `command -v ${quoteShell(program)}`,
    cause: `${prefix} ${program} is not installed, or not on the PATH.`,
  };
  const moduleProbe = {
    script: `${quoteShell(program)} -c ${quoteShell(FIND_MODULE)} ${pythonModule}`,
    cause: `${prefix} ${pythonModule} is not installed for ${program}.`,
  };
  // A worktree's PATH extends this process's, so a program that is found here needs no shell.
  return [...(findProgram(program) ? [] : [programProbe]), ...(PYTHON_TOOLS.test(pythonModule) ? [moduleProbe] : [])];
}

/**
 * Describes the first program that `commands` need and that a shell in `cwd` does not find. Returns null if all exist.
 * None of the commands is run.
 */
export async function findMissingProgramCause(
  commands: string[],
  cwd: string,
  execute: Executor,
  role: 'validation' | 'verify',
): Promise<string | null> {
  const probes = commands.flatMap((command) =>
    listRequiredPrograms(command).flatMap((required) => buildProbes(command, role, required)),
  );
  if (!probes.length) return null;
  const script = probes.map((probe, index) => `${probe.script} >/dev/null 2>&1 || echo missing-${index}`).join('\n');
  const { output } = await runShell(script, { cwd, timeoutMs: PROBE_TIMEOUT_MS }, execute);
  const missing = probes[Number(/^missing-(\d+)\s*$/m.exec(output)?.[1])];
  return missing?.cause ?? null;
}

/** Like `findMissingProgramCause` for validation `commands`, with a remediation. */
export async function findMissingProgram(commands: string[], cwd: string, execute: Executor): Promise<string | null> {
  const cause = await findMissingProgramCause(commands, cwd, execute, 'validation');
  const remediation = `Install it, or add its install to worktree.setup, or list other commands under loop.validation in ${CONFIG_FILE}.`;
  return cause && `${cause} ${remediation}`;
}
