import { describeLocalSettings } from '../agents/claude/local-settings';
import { findMissingProgram } from '../checks/preflight';
import { recordNotice, type RunWriter } from '../run-context/context';
import { createExecutor } from '../run-context/executor';
import { Halt } from '../run-context/halt';
import { getOriginDirectory, getProjectDirectory } from '../runs/model/paths';
import { probeSandbox } from './baseline';
import { listValidationCommands } from './checks';

/**
 * Runs before a run's first agent, in a worktree that is set up. Halts the run if its validation needs a program that is
 * missing, or something that the sandbox denies.
 */
export async function runPreflight(ctx: RunWriter): Promise<void> {
  const projectDirectory = getProjectDirectory(ctx.run);
  const settingsNotice = describeLocalSettings(getOriginDirectory(ctx.run.origin), projectDirectory);
  if (settingsNotice) recordNotice(ctx, settingsNotice);
  const message = await findMissingProgram(listValidationCommands(ctx.run), projectDirectory, createExecutor(ctx));
  ctx.signal.throwIfAborted();
  if (message) throw new Halt('stuck', `${message} No attempt was spent; resume when it can run.`, 'missing-tool');
  await probeSandbox(ctx);
}
