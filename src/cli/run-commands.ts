import type { Strategy } from '../config/strategies';
import { checkMerges } from '../delivery/merge/check-merges';
import type { Run, RunSummary } from '../runs/model/model';
import { formatRunLabel, isActive, isClosed, isInReview } from '../runs/model/queries';
import { findOpenGate } from '../runs/model/questions';
import { listUnsettledItems } from '../runs/model/review-items';
import { createRunFinder, flattenRunTree, isGroup, listChildIds } from '../runs/model/tree';
import type { TargetRef } from '../runs/policy/requests';
import { createQueueTarget, createTaskTarget, findRunTarget } from '../runs/policy/targets';
import { loadReviewReport } from '../runs/report/review-report';
import { RalphError } from '../util/errors';
import { pluralize } from '../util/format';
import { followRun, LogPrinter } from './follow';
import { EXIT, type Output } from './output';
import { formatProblem } from './problem-format';
import { formatReviewReport } from './review-report-format';
import { formatJobLines, formatRunLine, formatStuckRunActions } from './run-format';
import { toRunJson } from './run-json';
import { Session } from './session';

const NO_RUNS_MESSAGE = 'No runs yet. `ralph-worktrees run --task TEXT` or `ralph-worktrees run <target>` starts one.';

export async function generateWorktrees(output: Output, target: string): Promise<number> {
  const session = await Session.open(output);
  const { runs } = await session.send({
    type: 'generate',
    project: session.client.project,
    target: session.parseTarget(target),
  });
  session.showRuns(
    runs,
    (run) => `${formatRunLabel(run)}: ${pluralize(run.tasks.length, 'task')}, in ${run.worktree} on ${run.branch}`,
  );
  return EXIT.done;
}

interface TaskFlags {
  task?: string;
  planFirst?: boolean;
}

function parseRunTarget(session: Session, names: string[], { task, planFirst = false }: TaskFlags): TargetRef {
  const [name, ...otherNames] = names;
  if (task !== undefined && name === undefined) return createTaskTarget(task, planFirst);
  if (task !== undefined)
    throw new RalphError('usage', `--task takes no target, but got "${name}". Quote the whole description.`);
  if (planFirst) throw new RalphError('usage', '--plan-first needs --task.');
  if (name === undefined) throw new RalphError('usage', 'Name a plan, a phase or `milestone`, or pass --task TEXT.');
  const namedRun = session.client.list().find(({ id }) => id === name);
  if (!otherNames.length) return (namedRun && findRunTarget(namedRun)) ?? session.parseTarget(name);
  return createQueueTarget(
    names.map((planName) => {
      const { kind, path } = session.parseTarget(planName);
      if (kind !== 'plan')
        throw new RalphError('usage', `${planName} is a ${kind}. Several targets must all be plans.`);
      return path;
    }),
  );
}

export async function startRun(
  output: Output,
  names: string[],
  flags: {
    merge?: boolean;
    pr?: boolean;
    detach?: boolean;
    allowUnverified?: boolean;
    unfinished?: boolean;
  } & TaskFlags &
    Run['options'],
): Promise<number> {
  const session = await Session.open(output);
  const { merge = false, allowUnverified = false, detach, review, planning, on, publish } = flags;
  const target = parseRunTarget(session, names, flags);
  // The runner reports only a plan's errors.
  for (const plan of session.listOpenPlans(target))
    for (const problem of plan.problems)
      if (problem.severity === 'warning') output.printProgress(formatProblem(plan, problem));
  return session.sendAndFollow(
    {
      type: 'start',
      project: session.client.project,
      target,
      merge,
      pr: flags.pr,
      unfinished: flags.unfinished,
      allowUnverified,
      review,
      planning,
      on,
      publish,
    },
    detach,
  );
}

/** Sorts each group directly before its children, with active and waiting runs first. */
function sortRunsForListing(runs: RunSummary[]): RunSummary[] {
  const childIds = new Set(runs.flatMap(listChildIds));
  const findRun = createRunFinder(runs);
  const getSortRank = (summary: RunSummary): number => Number(!isActive(summary) && summary.state !== 'waiting');
  return runs
    .filter(({ id }) => !childIds.has(id))
    .sort((a, b) => getSortRank(a) - getSortRank(b))
    .flatMap((root) => flattenRunTree(root, findRun));
}

export async function showStatus(output: Output, name?: string): Promise<number> {
  const session = await Session.openFresh(output);
  const selectedRuns = name === undefined ? session.client.list() : session.listRunsByName(name);
  await checkMerges(session.client, selectedRuns);
  if (name !== undefined) {
    if (!selectedRuns.length) output.printProgress(`${name} has no run yet.`);
    session.showRuns(selectedRuns.map(({ id }) => id));
    return EXIT.done;
  }
  const runs = sortRunsForListing(session.client.list());
  const findRun = createRunFinder(runs);
  const getDepth = ({ parent }: RunSummary): number => {
    const parentRun = parent && findRun(parent);
    return parentRun ? getDepth(parentRun) + 1 : 0;
  };
  const formatRunEntry = (summary: RunSummary): string => {
    const [reason] = isClosed(summary) ? [] : summary.reason.split('\n');
    const needsAnswer = findOpenGate(summary) || isInReview(summary);
    const nextSteps = needsAnswer ? [`Next: ralph-worktrees review ${summary.id}`] : formatStuckRunActions(summary);
    return [
      formatRunLine(summary),
      ...[...(reason ? [reason] : []), ...formatJobLines(summary), ...nextSteps].map((text) => `  ${text}`),
    ]
      .map((text) => '  '.repeat(getDepth(summary)) + text)
      .join('\n');
  };
  const unreadable = session.client.listUnreadableRuns();
  const lines = [
    ...runs.map(formatRunEntry),
    ...unreadable.map(({ id, reason }) => `${id} cannot be shown\n  ${reason}`),
  ];
  if (output.wantsJson)
    output.printJson({
      runs: runs.map((summary) => toRunJson(summary, session.client)),
      ...(unreadable.length > 0 && { unreadable }),
    });
  else output.printProgress(lines.join('\n') || NO_RUNS_MESSAGE);
  return EXIT.done;
}

/**
 * Returns the newest root run with unresolved review items, else a halted one, else any open one. A skipped plan is
 * reported by its phase.
 */
function findRunToReview(runs: RunSummary[]): RunSummary | undefined {
  const skipped = runs.filter(isGroup).flatMap((group) => group.skipped);
  const roots = runs.filter(({ id, parent }) => !parent && !skipped.includes(id));
  const openRuns = roots.filter((summary) => !isClosed(summary) && summary.state !== 'ready');
  const findRun = createRunFinder(runs);
  const halted = openRuns.find(({ state }) => state === 'waiting' || state === 'stuck');
  return openRuns.find((summary) => listUnsettledItems(summary, findRun).length) ?? halted ?? openRuns[0] ?? roots[0];
}

export async function showReviewReport(output: Output, name?: string): Promise<number> {
  const session = await Session.openFresh(output);
  const { client } = session;
  await checkMerges(client, name === undefined ? client.list() : session.listRunsByName(name));
  const selectedRun = name === undefined ? findRunToReview(client.list()) : session.requireRunByName(name);
  const run = selectedRun && client.findRun(selectedRun.id);
  if (output.wantsJson) session.showRuns(run ? [run.id] : []);
  else
    output.printProgress(
      run
        ? formatReviewReport(run, await loadReviewReport(run, client.findRun), client.stateDirectory)
        : NO_RUNS_MESSAGE,
    );
  return EXIT.done;
}

export async function showLogs(output: Output, name: string, flags: { follow?: boolean }): Promise<number> {
  const session = await Session.openFresh(output);
  const { client } = session;
  const selectedRun = session.requireRunByName(name);
  if (flags.follow) await followRun(client, output, selectedRun.id, { details: true });
  else
    new LogPrinter(client, output, { since: '', details: true }).print(flattenRunTree(selectedRun, client.findSummary));
  if (output.wantsJson) session.showRuns([selectedRun.id]);
  return EXIT.done;
}

type ControlRequest =
  | { type: 'pause' | 'stop' | 'undo' | 'discard' | 'home' }
  | { type: 'note'; text: string }
  | { type: 'rewind'; iteration: number };

/** Sends a request that is complete once the runner replies. */
export async function sendControlRequest(output: Output, name: string, request: ControlRequest): Promise<number> {
  const session = await Session.open(output);
  session.showRuns((await session.send({ ...request, run: session.requireRunByName(name).id })).runs);
  return EXIT.done;
}

export async function sendRequestAndFollow(
  output: Output,
  name: string,
  request:
    | { type: 'resume' | 'pr' | 'accept' | 'skip' }
    | { type: 'add-tests'; mutants?: string[] }
    | { type: 'merge'; strategy?: Strategy; allowUnverified: boolean; allowUnreviewed?: boolean },
  flags: { detach?: boolean },
): Promise<number> {
  const session = await Session.open(output);
  return session.sendAndFollow({ ...request, run: session.requireRunByName(name).id }, flags.detach);
}

export async function retryLimitedRuns(output: Output): Promise<number> {
  const session = await Session.open(output);
  const limited = session.client.list().filter((summary) => summary.state === 'limited');
  if (limited.length) await session.send({ type: 'retry' });
  else output.printProgress('No run is waiting for a usage limit.');
  session.showRuns(
    limited.map(({ id }) => id),
    formatRunLine,
  );
  return EXIT.done;
}

export async function cleanWorktrees(output: Output, name?: string): Promise<number> {
  const session = await Session.open(output);
  const { project } = session.client;
  const ids: string[] = [];
  const messages: string[] = [];
  for (const selectedRun of name === undefined ? [null] : session.listRunsByName(name)) {
    const reply = await session.send({ type: 'clean', project, run: selectedRun?.id ?? null });
    ids.push(...reply.runs);
    messages.push(...reply.messages);
  }
  const runs = sortRunsForListing(
    session.client.list().filter((summary) => ids.includes(summary.id) || ids.includes(summary.parent ?? '')),
  );
  output.printJson({ runs: runs.map((summary) => toRunJson(summary, session.client)), messages });
  return EXIT.done;
}
