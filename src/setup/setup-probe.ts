// Repeats the start of a run in a temporary worktree: the set-up, then the search for the validation's programs.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { findMissingProgram } from '../checks/preflight';
import { detectComponents } from '../config/components/detect';
import { listCheckCommands } from '../config/components/selection';
import type { Config } from '../config/schema';
import { runGit, tryGit } from '../git/git';
import { findGitDirectory } from '../git/git-directory';
import { findRepository, type Repository } from '../git/repository';
import { findOverlay } from '../planning/overlay/copy-overlay';
import { type ProjectCommands, readProjectCommands } from '../planning/run-spec';
import type { Executor } from '../process/run';
import { registerCopiedSecrets } from '../run-context/copied-secrets';
import { runInWorktree } from '../run-context/worktree-process';
import { getStateDirectory } from '../runs/journal/layout';
import { getErrorMessage } from '../util/errors';
import { toPosix, toRealPath } from '../util/files';
import { ensurePythonEnvironment, listSetUpCommands, runSetUpCommand } from '../verification/setup-commands';
import { copyGitCryptKeys, createWorktreeRoot } from '../worktrees/add-remove';
import { copyFile } from '../worktrees/files';
import { resolveWorktreeRoot } from '../worktrees/names';
import { removePath } from '../worktrees/trash';

interface Commands {
  setup: string[];
  validation: string[];
}

export interface SetUpProbeResult extends Commands {
  /** Why the set-up failed, with a remediation. The programs are then not searched for. */
  setUpError?: string;
  missingProgram?: string | null;
  /** What the sandbox denied, each with the setting that would allow it. */
  denials: string[];
  /** The frozen install commands that rejected their lockfiles. */
  staleInstalls: string[];
}

function listCommands(spec: ProjectCommands, subdirectory: string, projectDirectory: string): Commands {
  return {
    setup: listSetUpCommands({ spec, origin: { subfolder: subdirectory } }, projectDirectory),
    validation: spec.validation ?? listCheckCommands(detectComponents(projectDirectory)),
  };
}

/** Runs `task` in a detached worktree of HEAD, beside those of runs, and removes the worktree afterwards. */
async function useTemporaryWorktree<T>(
  { root: checkout, commonDir }: Repository,
  config: Config,
  task: (worktree: string) => Promise<T>,
): Promise<T> {
  const parentDirectory = resolveWorktreeRoot(checkout, config.worktree.root);
  createWorktreeRoot(checkout, parentDirectory);
  const worktree = fs.mkdtempSync(path.join(parentDirectory, `${path.basename(checkout)}-doctor-`));
  try {
    await runGit(checkout, ['worktree', 'add', '--quiet', '--detach', '--no-checkout', worktree, 'HEAD']);
    copyGitCryptKeys(commonDir, findGitDirectory(worktree)!);
    await runGit(worktree, ['checkout', '--quiet', '--force']);
    return await task(worktree);
  } finally {
    await removePath(worktree);
    await tryGit(checkout, ['worktree', 'remove', '--force', '--force', worktree]);
  }
}

/** Runs the project's set-up on its last commit. It changes nothing in the checkout, and runs no validation command. */
export async function probeProjectCommands(
  dir: string,
  config: Config,
  signal: AbortSignal,
): Promise<SetUpProbeResult> {
  const spec = readProjectCommands(dir, config);
  const result: SetUpProbeResult = { ...listCommands(spec, '', dir), denials: [], staleInstalls: [] };
  if (!result.setup.length && !result.validation.length) return result;
  const logDirectory = fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-doctor-'));
  try {
    const repository = await findRepository(dir);
    const subdirectory = toPosix(path.relative(repository.root, toRealPath(dir)));
    await useTemporaryWorktree(repository, config, async (worktree) => {
      const workingCopy = { checkout: repository.root, worktree, subfolder: subdirectory };
      const cwd = path.join(worktree, subdirectory);
      fs.mkdirSync(cwd, { recursive: true });
      const { files } = await findOverlay(repository.root, subdirectory, config.worktree.copy);
      for (const file of files) copyFile(path.join(dir, file), path.join(cwd, file));
      Object.assign(result, listCommands(spec, subdirectory, cwd));
      await registerCopiedSecrets(workingCopy, 'HEAD', files);
      const execute: Executor = (processSpec) =>
        runInWorktree(processSpec, {
          config,
          workingCopy,
          stateDirectory: getStateDirectory(repository.commonDir),
          onDenial: ({ text }) => result.denials.includes(text) || result.denials.push(text),
        });
      const logFile = path.join(logDirectory, 'setup.log');
      const options = { execute, cwd, timeoutMinutes: config.loop.checkTimeoutMinutes, logFile, signal };
      await ensurePythonEnvironment(workingCopy, result.setup, signal);
      for (const command of result.setup) {
        const { isStale } = await runSetUpCommand(command, workingCopy, options, !spec.setup);
        if (isStale) result.staleInstalls.push(command);
      }
      result.missingProgram = await findMissingProgram(result.validation, cwd, execute);
    });
  } catch (error) {
    result.setUpError = getErrorMessage(error);
  } finally {
    await removePath(logDirectory);
  }
  return result;
}
