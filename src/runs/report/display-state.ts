// The run state that frontends show: the journal's state, corrected for what the journal cannot record.
import fs from 'node:fs';
import { readRalphProgress } from '../../worktrees/ralph-progress';
import { resetRunningTasks } from '../model/fold-iterations';
import type { RunChange, RunSummary } from '../model/model';
import { isActive, isClosed, listExternalWrites, sumCosts } from '../model/queries';
import { getProjectDirectory } from '../model/paths';
import { listRunItems } from '../model/questions';
import { type Finder, findRootRun, isGroup, listAllBilledRuns, listDescendantRuns } from '../model/tree';

export const INTERRUPTED = 'The runner ended while this was under way. Resume it: no accepted task is repeated.';

function readStandaloneRalphProgress(run: RunSummary): RunChange {
  const progress = readRalphProgress(getProjectDirectory(run));
  if (!progress) return {};
  const boxes = [...progress.boxes];
  const tasks = run.tasks.map((task) =>
    !task.human && boxes.shift() && task.state === 'pending'
      ? { ...task, state: 'unverified' as const, reason: 'Ticked in fix_plan.md. Merge checks it.' }
      : task,
  );
  return { tasks, iteration: progress.loops, reason: progress.description };
}

export function buildDisplayState<T extends RunSummary>(run: T, find: Finder<RunSummary>, isRunnerAlive: boolean): T {
  const descendants = listDescendantRuns(run, find);
  const displayed: T = {
    ...run,
    costUsd: sumCosts(listAllBilledRuns<RunSummary>(run, find)),
    // A gate can be answered only once its run is `waiting`.
    questions: run.state === 'waiting' ? run.questions : listRunItems(run),
    externalWrites: listExternalWrites([run, ...descendants]),
  };
  if (run.damage) return { ...displayed, state: 'stuck', code: 'journal', reason: run.damage, questions: [] };
  // Its runner and its worktree are on another machine.
  const { remoteSession } = findRootRun<RunSummary>(run, find);
  if (remoteSession) return { ...displayed, remoteSession, hasWorktree: false };
  if (isActive(run)) {
    const working = descendants.filter((descendant) => isActive(descendant) && !isGroup(descendant));
    const limited = working.every((child) => child.state === 'limited') ? working[0] : undefined;
    if (isRunnerAlive)
      return limited
        ? { ...displayed, state: 'limited', reason: limited.reason, limitedUntil: limited.limitedUntil }
        : displayed;
    return {
      ...displayed,
      state: 'interrupted',
      reason: INTERRUPTED,
      limitedUntil: null,
      tasks: resetRunningTasks(run.tasks),
    };
  }
  if (!run.hasWorktree || isClosed(run)) return displayed;
  if (!fs.existsSync(run.worktree)) {
    const missingWorktreeMessage =
      'Its worktree was deleted or moved; it is found, or made again from the last accepted commit, when needed.';
    return { ...displayed, hasWorktree: false, reason: `${run.reason} ${missingWorktreeMessage}`.trim() };
  }
  return run.state === 'ready' ? { ...displayed, ...readStandaloneRalphProgress(run) } : displayed;
}
