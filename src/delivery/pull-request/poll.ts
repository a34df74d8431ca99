// Polls a pull request for its status and for the work that it needs.
import { isDeepStrictEqual } from 'node:util';
import type { Tracker } from '../../github/client';
import type { Thread } from '../../github/pulls';
import type { CiCheck, PullState } from '../../github/schemas';
import { recordNotice, type RunReader, type RunWriter } from '../../run-context/context';
import type { Run } from '../../runs/model/model';
import type { PullStatus, Round } from '../../runs/model/pull-request';
import { pluralize, toSingleLine } from '../../util/format';

/** A thread with the key of its latest request, and without the text of unauthorized authors. */
interface OpenThread extends Thread {
  key: string;
}

/** The work that no round has handled yet. */
export interface DueWork {
  conflictsWith: string | null;
  checks: CiCheck[];
  threads: OpenThread[];
}

const DEFAULT_MAX_ROUNDS = 3;
const UNREADABLE_CHECKS =
  'Checks that this token cannot read are not followed. A fine-grained token cannot read check runs.';
const OMITTED_COMMENT = '(Left out: its author has no write access.)';

export const formatCheckKey = (head: string, { name }: CiCheck): string => `check ${head} ${name}`;
export const formatConflictKey = (head: string): string => `conflict ${head}`;

const listRoundKeys = ({ rounds }: Run, ...states: Round['state'][]): string[] =>
  rounds.flatMap(({ keys, state }) => (states.includes(state) ? keys : []));

async function readChecks(
  ctx: RunWriter,
  { pulls }: Tracker,
  { head, base }: PullState,
): Promise<{ statuses: PullStatus['checks']; failed: CiCheck[] }> {
  const checks = await pulls.listChecks(head, (reason) =>
    recordNotice(ctx, `${UNREADABLE_CHECKS} ${reason.replace(/commits\/\w+/, 'commits/…')}`, true),
  );
  for (const { name, url } of checks.filter(({ state }) => state === 'action-required'))
    recordNotice(ctx, `The check "${toSingleLine(name, 80)}" needs your action, so it gets no repair: ${url}`, true);
  const failedChecks = checks.filter(({ state }) => state === 'failed');
  const onBase = failedChecks.length ? await pulls.listChecks(`heads/${base}`) : [];
  const inherited = failedChecks.filter((check) =>
    onBase.some(({ name, state }) => name === check.name && state === 'failed'),
  );
  for (const { name } of inherited)
    recordNotice(ctx, `The check "${toSingleLine(name, 80)}" fails on ${base} too, so it gets no repair.`, true);
  return {
    statuses: checks.map((check) => ({
      name: toSingleLine(check.name),
      state: inherited.includes(check) ? 'red-at-base' : check.state === 'action-required' ? 'failed' : check.state,
      url: check.url,
    })),
    failed: failedChecks.filter((check) => !inherited.includes(check)),
  };
}

async function readThreads(
  { run, config }: RunReader,
  tracker: Tracker,
  number: number,
): Promise<{ statuses: PullStatus['threads']; open: OpenThread[] }> {
  const threads = await tracker.pulls.listThreads(number);
  const authorizedAuthors = new Set<string>();
  for (const author of new Set(threads.flatMap(({ comments }) => comments.map((comment) => comment.author)))) {
    const isTrusted = config.pr.trustedReviewers.some((login) => login.toLowerCase() === author.toLowerCase());
    if (isTrusted || (await tracker.isAuthorized(author))) authorizedAuthors.add(author);
  }
  const answered = listRoundKeys(run, 'ended');
  let resolved: string[] | undefined;
  const statuses: PullStatus['threads'] = [];
  const open: OpenThread[] = [];
  for (const thread of threads) {
    const { root, location, url } = thread;
    const request = thread.comments.findLast(
      ({ author, isFromRunner }) => authorizedAuthors.has(author) && !isFromRunner,
    );
    const { id, author, body } = request ?? thread.comments[0]!;
    const key = `${root ? 'comment' : 'review'} ${id}`;
    const getThreadState = async (): Promise<PullStatus['threads'][number]['state']> => {
      if (!request) return 'ignored';
      if (answered.includes(key)) return 'answered';
      const isResolved = root && (resolved ??= await tracker.pulls.listResolvedThreadIds(number)).includes(root.nodeId);
      return isResolved || thread.withdrawn ? 'resolved' : 'open';
    };
    const state = await getThreadState();
    statuses.push({ key, state, author, place: toSingleLine(location), excerpt: toSingleLine(body, 120), url });
    // A request below a bot's comment, such as "fix this", refers to the bot's finding.
    const comments = thread.comments.map((comment) =>
      authorizedAuthors.has(comment.author) || (comment.isBot && comment.id < id)
        ? comment
        : { ...comment, body: OMITTED_COMMENT },
    );
    if (state === 'open') open.push({ ...thread, key, comments });
  }
  return { statuses, open };
}

export function recordStatus(
  ctx: RunWriter,
  { state, head, base, conflicts }: PullState,
  rest: Pick<PullStatus, 'checks' | 'threads'>,
): void {
  const status = { state, head, base, conflicts, checks: rest.checks, threads: rest.threads };
  if (!isDeepStrictEqual(status, ctx.run.pullStatus)) ctx.record({ type: 'pr-seen', status });
}

/**
 * Records the status of an open pull request. Resolves to the work for a new round, or to null if there is none or no
 * round is left.
 */
export async function pollPullRequest(
  ctx: RunWriter,
  tracker: Tracker,
  number: number,
  pull: PullState,
): Promise<DueWork | null> {
  const checks = await readChecks(ctx, tracker, pull);
  const threads = await readThreads(ctx, tracker, number);
  recordStatus(ctx, pull, { checks: checks.statuses, threads: threads.statuses });
  // For a moment after a push, GitHub still reports the previous commit.
  if (pull.head !== ctx.run.head) return null;
  const handledKeys = listRoundKeys(ctx.run, 'open', 'ended');
  const dueWork = {
    conflictsWith: pull.conflicts && !handledKeys.includes(formatConflictKey(pull.head)) ? pull.base : null,
    checks: checks.failed.filter((check) => !handledKeys.includes(formatCheckKey(pull.head, check))),
    threads: threads.open.filter(({ key }) => !handledKeys.includes(key)),
  };
  if (!dueWork.conflictsWith && !dueWork.checks.length && !dueWork.threads.length) return null;
  // GitHub rejects every push to a queued branch.
  if (await tracker.pulls.isInMergeQueue(number)) return null;
  const roundCount = ctx.run.rounds.filter(({ state }) => state !== 'dropped').length;
  const maxRounds = ctx.config.pr.maxRounds ?? DEFAULT_MAX_ROUNDS;
  if (roundCount < maxRounds) return dueWork;
  const cause =
    maxRounds === 0
      ? 'needs a repair, but pr.maxRounds is 0'
      : `needs more than its ${pluralize(roundCount, 'round')} of repairs`;
  recordNotice(ctx, `Pull request #${number} ${cause}. Continue manually, or raise pr.maxRounds and resume.`, true);
  return null;
}
