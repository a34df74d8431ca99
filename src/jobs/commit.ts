// Creates a run's commits, with the project's message template and the user's hooks under a timeout. Overlay planning
// files are saved at the same time.
import type { GitHookOptions } from '../git/hooks';
import { saveOverlayEdits } from '../planning/overlay/saved-copies';
import { redactText } from '../redaction/redactor';
import type { RunReader, RunWriter } from '../run-context/context';
import { createHookExecutor } from '../run-context/executor';
import { getWorkingCopy, getWorkspace, loadRunTemplates } from '../run-context/locations';
import { convertMinutesToMs } from '../util/format';
import { commitDocuments, commitStaged } from '../worktrees/commit';
import { buildWorktreeEnvironment } from '../worktrees/environment';

export function buildHookOptions(ctx: RunWriter): GitHookOptions {
  const { run, config, signal } = ctx;
  const timeoutMs = convertMinutesToMs(config.loop.checkTimeoutMinutes);
  return { checkout: run.origin.checkout, base: run.base, timeoutMs, signal, execute: createHookExecutor(ctx) };
}

/** For hooks that run in the worktree, and may run the tests there. */
export function buildWorktreeHookOptions(ctx: RunWriter): GitHookOptions {
  return { ...buildHookOptions(ctx), env: buildWorktreeEnvironment(getWorkingCopy(ctx.run)) };
}

export function renderCommitMessage({ run }: RunReader, subject: string, body = ''): string {
  return redactText(loadRunTemplates(run).render('commit.txt', { SUBJECT: subject, BODY: body }));
}

/** Resolves to a hook's error output, or to null on success. */
export function commitWork(ctx: RunWriter, subject: string, body = '', amend = false): Promise<string | null> {
  saveOverlayEdits(getWorkspace(ctx));
  return commitStaged(getWorkspace(ctx), renderCommitMessage(ctx, subject, body), buildWorktreeHookOptions(ctx), amend);
}

/** Resolves to HEAD. */
export function commitFiles(ctx: RunWriter, files: string[], subject: string, body = ''): Promise<string> {
  saveOverlayEdits(getWorkspace(ctx));
  return commitDocuments(
    getWorkspace(ctx),
    files,
    renderCommitMessage(ctx, subject, body),
    buildWorktreeHookOptions(ctx),
  );
}
