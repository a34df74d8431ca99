// A verify command can be wrong. A correction is proposed, and the user decides once for all tasks that share it.
import { removeRejectedOption } from '../checks/rejected-option';
import type { Claim } from '../checks/verdict';
import { formatCodeBlock } from '../prompts/markdown';
import { listRunTree, type RunReader } from '../run-context/context';
import type { Check, Correction, Judgement, QuestionSpec } from '../runs/model/events';
import { listGateAnswers } from '../runs/model/questions';
import { hasSamePrograms } from '../shell/same-programs';
import { toSingleLine } from '../util/format';
import { computeDigest } from '../util/text';
import type { RequiredCheck } from './required-checks';
import { findOptionRejection } from './result-cache';

const splitWords = (command: string): string[] => command.split(/\s+/).filter(Boolean);

/** Two corrections share a key if they make the same edit to the same program's arguments, such as dropping a flag. */
function createCorrection(original: string, proposed: string, why: string): Correction {
  const [before, after] = [splitWords(original), splitWords(proposed)];
  const edit = [before.filter((word) => !after.includes(word)), after.filter((word) => !before.includes(word))];
  const isShareable = hasSamePrograms(original, proposed) && edit.flat().length > 0;
  return { key: computeDigest(JSON.stringify(isShareable ? edit : [original, proposed])), original, proposed, why };
}

type CorrectionStatus = 'open' | 'approved' | 'refused';

function listAskedCorrections(ctx: RunReader): (Correction & { status: CorrectionStatus })[] {
  return listRunTree(ctx).flatMap((run) => [
    ...listGateAnswers(run, 'check').map(({ question, approved }) => ({
      ...question.correction,
      status: approved ? ('approved' as const) : ('refused' as const),
    })),
    // Its item asks something else once a repair has made the original pass, so no later answer approves it.
    ...run.answers.flatMap(({ question }) => {
      const isSuperseded = run.questions.some(({ id, kind }) => id === question.id && kind !== 'check');
      return question.kind === 'check' && isSuperseded ? { ...question.correction, status: 'refused' as const } : [];
    }),
    ...run.questions.flatMap((question) => {
      const status: CorrectionStatus =
        question.state === 'passed' ? 'approved' : question.state === 'issue' ? 'refused' : 'open';
      return question.kind === 'check' ? { ...question.correction, status } : [];
    }),
  ]);
}

/**
 * Returns the user's decision on correction `key` anywhere in the run tree, or undefined if it was never asked about.
 */
export function findCorrectionStatus(ctx: RunReader, key: string): CorrectionStatus | undefined {
  const statuses = listAskedCorrections(ctx).flatMap((correction) => (correction.key === key ? correction.status : []));
  return (['approved', 'refused', 'open'] as const).find((status) => statuses.includes(status));
}

/**
 * Lists every correction that is not refused: those that the user was asked about, and those that accepted work relies
 * on.
 */
export function listActiveCorrections(ctx: RunReader): (Correction & { approved: boolean })[] {
  const used = listRunTree(ctx).flatMap(({ iterations }) =>
    iterations.flatMap(({ commit, judgement }) => (commit && judgement?.correction) || []),
  );
  const byOriginal = new Map(
    [...listAskedCorrections(ctx), ...used].map((correction) => [correction.original, correction]),
  );
  return [...byOriginal.values()].flatMap((correction) => {
    const status = findCorrectionStatus(ctx, correction.key);
    return status === 'refused' ? [] : { ...correction, approved: status === 'approved' };
  });
}

export function buildCorrectionQuestion(correction: Correction): Omit<QuestionSpec & { kind: 'check' }, 'reason'> {
  const { key, original, proposed, why } = correction;
  const wasRun = hasSamePrograms(original, proposed);
  return {
    kind: 'check',
    correction,
    revision: key,
    title: `A verify command may be wrong: ${toSingleLine(why, 120)}`,
    sections: [
      { title: "The plan's command, which fails", body: formatCodeBlock(original, 'bash') },
      {
        title: wasRun ? 'Proposed in its place, with the expected result' : 'Proposed in its place, and not run yet',
        body: formatCodeBlock(proposed, 'bash'),
      },
    ],
  };
}

type Failure = Pick<Check, 'command' | 'output'>;

function inferCorrection({ command, output }: Failure): Correction | undefined {
  const removal = removeRejectedOption(command, output);
  return removal ? createCorrection(command, removal.proposed, removal.why) : undefined;
}

/** Only a verify command can be corrected, and only if it has not passed on the base. */
export const isCorrectable = ({ role, base }: RequiredCheck): boolean =>
  role === 'verify' && base?.outcome !== 'passed';

/**
 * Finds the correction for one of `failures`: the `claimed` one, an earlier one, or the removal of an option that its
 * tool rejects.
 */
export function findApplicableCorrection(
  ctx: RunReader,
  failures: Failure[],
  claimed?: Claim['correction'],
): Judgement['correction'] {
  const attempt = ctx.run.iterations.at(-1);
  // The user has just chosen this repair's commands, and would not be asked about others.
  if (attempt?.job.startsWith('issue-')) return undefined;
  const commands = failures.map(({ command }) => command);
  const original = commands.find((command) => claimed && hasSamePrograms(command, claimed.proposed)) ?? commands[0];
  const agentCorrection =
    claimed && original && claimed.proposed !== original && createCorrection(original, claimed.proposed, claimed.why);
  const applicable =
    (agentCorrection || listActiveCorrections(ctx).find((candidate) => commands.includes(candidate.original))) ??
    // A repair's commands have passed before, so a rejected option is a regression.
    (attempt?.task === null ? undefined : failures.map(inferCorrection).find(Boolean));
  const status = applicable && findCorrectionStatus(ctx, applicable.key);
  if (!applicable || status === 'refused') return undefined;
  return {
    key: applicable.key,
    original: applicable.original,
    proposed: applicable.proposed,
    why: applicable.why,
    pending: status !== 'approved',
  };
}

/** A command that starts different programs than the original does not run until the user approves it. */
export const canRunCorrection = ({ pending, original, proposed }: NonNullable<Judgement['correction']>): boolean =>
  !pending || hasSamePrograms(original, proposed);

/** Returns `requiredChecks` with the command of `correction`, if that may run, in place of its original. */
export function applyCorrection(requiredChecks: RequiredCheck[], correction: Judgement['correction']): RequiredCheck[] {
  if (!correction || !canRunCorrection(correction)) return requiredChecks;
  return requiredChecks.map((entry) =>
    entry.command === correction.original ? { ...entry, command: correction.proposed, base: null } : entry,
  );
}

/** Returns `requiredChecks` as they will probably be corrected, for work that starts before their results are known. */
export function predictCorrectedChecks(
  ctx: RunReader,
  requiredChecks: RequiredCheck[],
  claimed?: Claim['correction'],
): RequiredCheck[] {
  const failures = requiredChecks
    .filter(isCorrectable)
    .map(({ command }) => ({ command, output: findOptionRejection(ctx, command)?.output ?? '' }));
  return applyCorrection(requiredChecks, findApplicableCorrection(ctx, failures, claimed));
}
