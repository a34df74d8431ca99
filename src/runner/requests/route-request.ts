// Routes each request to its handler.
import { connectGitHub } from '../../delivery/pull-request/connection';
import type { Reply, Request, RequestOf } from '../../runs/policy/requests';
import type { Runner } from '../core/runner';
import { resolveStuckPlan } from './accept-or-skip';
import { addNote } from './add-note';
import { handleAddTests } from './add-tests';
import { handleGateAnswer } from './answer-gate';
import { handleItemAnswer } from './answer-review-item';
import { checkPulled } from './check-pulled';
import { handleClean } from './clean';
import { requestPullRequest } from './create-pull-request';
import { handleDiscard } from './discard';
import { handleGenerate } from './generate';
import { interruptRunTree } from './interrupt';
import { keepRunLocal } from './keep-local';
import { handleMerge } from './merge';
import { handleReconcile, reconcileBeforeStart } from './reconcile';
import { handleChangeRequest } from './request-changes';
import { handleResume } from './resume';
import { handleRewind } from './rewind';
import { requireSandboxToStart } from './sandbox';
import { handleSetUp } from './set-up';
import { handleStart } from './start';
import { startMilestone } from './start-milestone';
import { startPrp } from './start-prp';
import { startQueue } from './start-queue';
import { startTask } from './start-task';
import { handleUndo } from './undo';

export const EMPTY_REPLY: Reply = { runs: [], messages: [] };

const START_HANDLERS = {
  plan: handleStart,
  phase: handleStart,
  milestone: startMilestone,
  task: startTask,
  queue: startQueue,
};

/** Checks the preconditions first, so that problems are reported now and not after an unattended run. */
async function checkAndStart(runner: Runner, request: RequestOf<'start'>, signal: AbortSignal): Promise<Reply> {
  if (request.pr) await connectGitHub({ origin: { checkout: request.project.checkout, branch: null } });
  await requireSandboxToStart(runner, request);
  const warnings = new Set<string>();
  for (const path of [request.target.path, ...(request.target.plans ?? [])]) {
    const pathRequest = { ...request, target: { ...request.target, path } };
    await reconcileBeforeStart(runner, pathRequest);
    for (const warning of await checkPulled(runner, pathRequest)) warnings.add(warning);
  }
  const reply = await START_HANDLERS[request.target.kind](runner, request, signal);
  return { ...reply, messages: [...warnings, ...reply.messages] };
}

export async function dispatchRequest(runner: Runner, request: Request, signal: AbortSignal): Promise<Reply> {
  switch (request.type) {
    case 'generate':
      return handleGenerate(runner, request, signal);
    case 'start':
      return checkAndStart(runner, request, signal);
    case 'review':
      return handleItemAnswer(runner, request);
    case 'prp':
      return startPrp(runner, request, signal);
    case 'pause':
    case 'stop':
      return interruptRunTree(runner, request.type, request.run);
    case 'resume':
      return handleResume(runner, request.run, signal);
    case 'accept':
    case 'skip':
      return resolveStuckPlan(runner, request.type, request.run, signal);
    case 'approve':
    case 'reject':
      return handleGateAnswer(runner, request.run, { ...request, approved: request.type === 'approve', by: null });
    case 'request-changes':
      return handleChangeRequest(runner, request);
    case 'add-tests':
      return handleAddTests(runner, request);
    case 'set-up':
      return handleSetUp(runner, request.run, signal);
    case 'note':
      return addNote(runner, request);
    case 'merge':
      return handleMerge(runner, request);
    case 'pr':
      return requestPullRequest(runner, request.run, signal);
    case 'undo':
      return handleUndo(runner, request.run);
    case 'reconcile':
      return handleReconcile(runner, request.run, request.reloadConfig);
    case 'discard':
      return handleDiscard(runner, request.run);
    case 'rewind':
      return handleRewind(runner, request);
    case 'clean':
      return handleClean(runner, request);
    case 'retry':
      runner.slots.endLimit();
      return EMPTY_REPLY;
    case 'home':
      return keepRunLocal(runner, request.run);
    case 'cancel':
    case 'wake':
      return EMPTY_REPLY;
  }
}
