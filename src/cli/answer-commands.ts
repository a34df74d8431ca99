// The `approve` and `reject` commands.
import * as z from 'zod';
import { type LineComment, lineCommentsSchema } from '../runs/model/change-requests';
import type { RunSummary } from '../runs/model/model';
import { formatRunLabel, isActive, isFinished, isInReview } from '../runs/model/queries';
import { findCorrectionKey, findOpenGate, type Question } from '../runs/model/questions';
import { partitionOpenItems } from '../runs/model/review-items';
import { type Finder, findRootRun, flattenRunTree } from '../runs/model/tree';
import { getErrorMessage, RalphError } from '../util/errors';
import { readText } from '../util/files';
import { EXIT, type Output } from './output';
import { Session } from './session';

interface AnswerFlags {
  revision?: string;
  note?: string;
  comments?: string;
  detach?: boolean;
  item?: string;
  all?: boolean;
  skip?: boolean;
}

/** Gates about the same correction count as one question. */
function findSingleGate(run: RunSummary, findRun: Finder<RunSummary>): Question | null {
  const waiting = findOpenGate(run) ? [run] : flattenRunTree(run, findRun).filter(findOpenGate);
  if (new Set(waiting.map((summary) => findCorrectionKey(summary) ?? summary.id)).size < 2)
    return findOpenGate(waiting[0]);
  const gates = waiting.map((summary) => `  ${summary.id}  ${findOpenGate(summary)?.title}`);
  throw new RalphError(
    'usage',
    [`Several gates wait in ${formatRunLabel(run)}. Name the run of one:`, ...gates].join('\n'),
  );
}

function readCommentsFile(file: string): LineComment[] {
  const createError = (problem: string): RalphError =>
    new RalphError('usage', `--comments needs a JSON list of { "path", "line", "body" }, but ${file} ${problem}`);
  let json: unknown;
  try {
    const text = readText(file);
    if (text !== null) json = JSON.parse(text);
  } catch (error) {
    throw createError(`cannot be parsed: ${getErrorMessage(error)}`);
  }
  if (json === undefined) throw createError('is not a file.');
  const result = lineCommentsSchema.safeParse(json);
  if (!result.success) throw createError(`is invalid:\n${z.prettifyError(result.error)}`);
  return result.data;
}

/** Ctrl-C stops the followed run, so an answer that needs no work does not follow an unattended run. */
const isRootActive = ({ client }: Session, run: RunSummary): boolean => isActive(findRootRun(run, client.findSummary));

async function passOpenItems(session: Session, output: Output, run: RunSummary, flags: AnswerFlags): Promise<number> {
  const { passable, held } = partitionOpenItems(run, session.client.findSummary);
  for (const { item } of held)
    output.printProgress(`Not passed, as it needs its own answer: ${item.id}  ${item.title}`);
  if (passable.length)
    return session.sendAndFollow(
      {
        type: 'review',
        run: run.id,
        item: passable.map(({ item }) => item.id),
        answer: 'passed',
        note: flags.note ?? '',
      },
      flags.detach || isRootActive(session, run),
    );
  if (!held.length) output.printProgress(`${formatRunLabel(run)} has no open review item.`);
  session.showRuns([run.id]);
  return run.state === 'waiting' ? EXIT.waiting : EXIT.done;
}

export async function submitAnswer(
  output: Output,
  name: string,
  type: 'approve' | 'reject',
  flags: AnswerFlags,
): Promise<number> {
  const comments = flags.comments === undefined ? [] : readCommentsFile(flags.comments);
  if (type === 'reject' && !flags.note && !comments.length)
    throw new RalphError(
      'usage',
      'Say what should change, with --note TEXT or at least one comment in --comments FILE.',
    );
  const session = await Session.openFresh(output);
  const run = session.requireRunByName(name);
  if (flags.all) return passOpenItems(session, output, run, flags);
  // A gate or an item takes only a note, so the comments become part of it.
  const note = [flags.note, ...comments.map(({ path, line, body }) => `${path}:${line}: ${body}`)]
    .filter(Boolean)
    .join('\n\n');
  if (flags.item !== undefined) {
    const answer = type === 'reject' ? 'issue' : flags.skip ? 'skipped' : 'passed';
    return session.sendAndFollow(
      { type: 'review', run: run.id, item: flags.item, answer, note },
      flags.detach || (answer !== 'issue' && isRootActive(session, run)),
    );
  }
  if (flags.skip) throw new RalphError('usage', '--skip is for a review item. Name one with --item.');
  if (type === 'reject' && (isFinished(run) || isInReview(run)))
    return session.sendAndFollow(
      { type: 'request-changes', run: run.id, note: flags.note ?? '', comments },
      flags.detach,
    );
  const revision = flags.revision ?? findSingleGate(run, session.client.findSummary)?.revision ?? '';
  if (!revision && isInReview(run))
    throw new RalphError(
      'no-gate',
      `${formatRunLabel(run)} has review items, and no gate. Pass --item ID or --all. \`ralph-worktrees review ${run.id}\` lists them.`,
    );
  return session.sendAndFollow({ type, run: run.id, revision, note }, flags.detach);
}
