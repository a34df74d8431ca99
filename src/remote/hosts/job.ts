// A GitHub Actions job, from its start to its exit code.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { updateConfig } from '../../config/edit';
import { runGit } from '../../git/git';
import { isGitHubHosted } from '../../github/repository';
import { isSupportedNode } from '../../process/detach';
import type { RunContext } from '../../run-context/context';
import { Runner } from '../../runner/core/runner';
import { getStateDirectory } from '../../runs/journal/layout';
import { readLog } from '../../runs/journal/log';
import { formatRunLabel } from '../../runs/model/queries';
import { getErrorMessage, RalphError } from '../../util/errors';
import { unpackCheckout } from '../transfer/checkout';
import { copyRunState } from '../transfer/copy-run-state';
import { StateRef } from '../transfer/state-ref';
import { buildJobRoute, type JobEnvironment, readJobEnvironment } from './environment';
import { JobClaim } from './job-claim';
import { JobHost } from './job-host';
import { dispatchNextRound } from './next-round';
import { createLeadRole, createPlanRole } from './roles';

/** Returns a function that prints what the runs have logged since the job started and since its previous call. */
function createLogPrinter(stateDirectory: string, listOwnedRuns: () => RunContext[]): () => void {
  const since = new Date().toISOString();
  const offsets = new Map<string, number>();
  return () => {
    for (const { run } of listOwnedRuns()) {
      const { lines, offset } = readLog(stateDirectory, run.id, offsets.get(run.id) ?? 0);
      offsets.set(run.id, offset);
      for (const { text } of lines.filter(({ at }) => at >= since)) console.log(`${formatRunLabel(run)}  ${text}`);
    }
  };
}

/**
 * The workflow fetches only the state commit. This adds its history, in a directory named like the user's checkout,
 * since plans may use that name.
 */
async function moveRepository(jobEnvironment: JobEnvironment): Promise<string> {
  const stateCommit = await new StateRef(
    buildJobRoute(jobEnvironment, jobEnvironment.fetchedRepository),
    jobEnvironment.rootId,
  ).fetch(['--unshallow']);
  const checkout = path.join(
    fs.mkdtempSync(`${jobEnvironment.fetchedRepository}-`),
    path.basename(stateCommit?.manifest.home.folder ?? 'gone'),
  );
  fs.mkdirSync(checkout);
  fs.rmSync(path.join(jobEnvironment.fetchedRepository, '.git', 'index'));
  fs.renameSync(path.join(jobEnvironment.fetchedRepository, '.git'), path.join(checkout, '.git'));
  return checkout;
}

async function executeJob(jobEnvironment: JobEnvironment): Promise<void> {
  const { rootId, planId, repositoryUrl } = jobEnvironment;
  const checkout = await moveRepository(jobEnvironment);
  const worktreeRoot = path.dirname(checkout);
  const cancellation = new AbortController();
  // The recommended rate of pushes is for the hosts that GitHub operates.
  const pacingSignal = isGitHubHosted(new URL(repositoryUrl).hostname) ? cancellation.signal : undefined;
  const stateRef = new StateRef({ ...buildJobRoute(jobEnvironment, checkout), pacingSignal }, rootId);
  const jobClaim = new JobClaim(stateRef, jobEnvironment, checkout);
  const stateCommit = await jobClaim.acquire();
  if (!stateCommit) return console.log('There is nothing for this job to do: another has it, or the run has moved on.');

  await runGit(checkout, ['remote', 'add', 'origin', repositoryUrl]);
  await unpackCheckout(checkout, stateCommit);
  updateConfig(path.join(checkout, stateCommit.manifest.home.subfolder), 'worktree', { root: worktreeRoot });
  const stateDirectory = getStateDirectory(path.join(checkout, '.git'));
  fs.mkdirSync(stateDirectory);
  const runner = new Runner(stateDirectory);
  const machine = { store: runner.recorder.store, checkout, worktreeRoot };
  await copyRunState(machine, stateCommit, null, (_id, file) => !file.startsWith('logs/') || file === 'logs/run.log');

  const role = planId ? createPlanRole(runner, jobEnvironment) : createLeadRole(runner, jobEnvironment, stateCommit);
  const jobHost = (runner.host = new JobHost(runner, jobClaim, role, machine, stateCommit));
  // A job that is cancelled or times out gets a few seconds to exit.
  const cancelJob = (): void => {
    cancellation.abort();
    jobHost.end();
  };
  process.on('SIGINT', cancelJob).on('SIGTERM', cancelJob);
  const printLog = createLogPrinter(stateDirectory, role.listOwnedRuns);
  setInterval(printLog, 1000).unref();
  const finalStateCommit = await jobHost.execute().finally(printLog);
  const plans = !planId && jobClaim.isHeldIn(finalStateCommit) ? (finalStateCommit.manifest.round?.plans ?? []) : [];
  if (plans.length) jobEnvironment.setOutput('plans', plans);
}

/** A workflow that installs no Node.js gets the image's, on which the job would fail only at its first GitHub request. */
function requireSupportedNode(): void {
  if (isSupportedNode(process.versions.node)) return;
  const remediation = 'Delete the workflow file, run `ralph-worktrees actions init`, and push the new one.';
  throw new RalphError('config', `This job runs on Node.js ${process.versions.node}, which is too old. ${remediation}`);
}

/** Resolves to the exit code. */
export async function runJob(name: string | undefined): Promise<number> {
  // Actions parses workflow commands from a job's output, and this output includes agent output.
  const resumeToken = randomUUID();
  console.log(`::stop-commands::${resumeToken}`);
  try {
    requireSupportedNode();
    const jobEnvironment = readJobEnvironment();
    await (name === 'next' ? dispatchNextRound(jobEnvironment) : executeJob(jobEnvironment));
    console.log(`::${resumeToken}::`);
    return 0;
  } catch (error) {
    if (!(error instanceof RalphError)) console.log(error);
    const escaped = getErrorMessage(error).replace(/[%\r\n]/g, encodeURIComponent);
    console.log(`::${resumeToken}::\n::error::${escaped}`);
    return 1;
  }
}
