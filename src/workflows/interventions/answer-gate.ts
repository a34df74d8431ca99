// Answering a gate.
import { requireResolved } from '../../delivery/merge/conflict-answer';
import { buildPullRequestGate } from '../../delivery/pull-request/gate';
import { dropWork, saveUnaccepted } from '../../jobs/unaccepted-work';
import { type Fingerprints, loadFingerprints } from '../../planning/overlay/fingerprints';
import { buildTaskPlanGate } from '../../planning/task-plan';
import { isKind, type RunContext, type RunReader } from '../../run-context/context';
import { getRunPosition, getWorkspace } from '../../run-context/locations';
import { questionSchema, type QuestionSpec } from '../../runs/model/events';
import { findIteration, formatRunLabel } from '../../runs/model/queries';
import { findOpenGate, type Question } from '../../runs/model/questions';
import { getRunStateTerm } from '../../runs/report/describe';
import { RalphError } from '../../util/errors';
import { formatList } from '../../util/format';
import { computeDigest } from '../../util/text';
import { snapshotWorktree } from '../../worktrees/snapshot';
import { buildPlansGate, commitPlans } from '../phase/planning';
import { buildPlanGate, commitPlanEdits } from '../prp/gates';
import { commitManualEdits } from '../worktree/manual-changes';
import { prepareWorktree } from '../worktree/prepare-worktree';
import { locateWorktree } from '../worktree/relocate-worktree';

export interface GateAnswer {
  approved: boolean;
  /** The revision that the user reviewed. */
  revision: string;
  note: string;
  by: string | null;
}

const getHeldJobFingerprints = (ctx: RunReader): Fingerprints =>
  loadFingerprints(getWorkspace(ctx), findIteration(ctx.run, ctx.run.toJudge)?.job);

/** Rebuilds `gate` from the current state, since the user can change its subject while it is open. */
async function buildCurrentGate(ctx: RunContext, gate: Question): Promise<QuestionSpec> {
  if (gate.kind === 'conflict' && ctx.run.pendingMerge && locateWorktree(ctx))
    await requireResolved(ctx, ctx.run.pendingMerge);
  if (gate.kind === 'permission' || gate.kind === 'conflict') return gate;
  if (gate.kind === 'plan' && isKind(ctx, 'prp')) return buildPlanGate(ctx, gate.document?.text);
  if (gate.kind === 'plan' && isKind(ctx, 'plan')) return buildTaskPlanGate(ctx.run, gate.document?.text);
  if (gate.kind === 'plan' && isKind(ctx, 'phase')) return buildPlansGate(ctx);
  if (gate.kind === 'pr') return buildPullRequestGate(ctx);
  const { base, head, spec, toJudge } = ctx.run;
  if (gate.kind !== 'held' && gate.kind !== 'check') {
    const revision = computeDigest(`${head} ${gate.number} ${gate.openedAt}`);
    return head === (gate.diff?.to ?? base) ? gate : { ...gate, revision, diff: { from: base, to: head } };
  }
  const declaredFiles = [...spec.files, ...(findIteration(ctx.run, toJudge)?.judgement?.files ?? [])];
  const { tree } = await snapshotWorktree(getWorkspace(ctx), getRunPosition(ctx.run), { named: declaredFiles });
  return { ...gate, ...(await saveUnaccepted(ctx, tree, getHeldJobFingerprints(ctx))) };
}

/** The gates at which the worktree holds only finished work, so that any edit there is the user's. */
const EDITABLE_GATE_KINDS: readonly Question['kind'][] = ['checkpoint', 'verification', 'pr'];

function createStaleRevisionError(revision: string, committedFiles: string[] = []): RalphError {
  const change = committedFiles.length
    ? `Your changes to ${formatList(committedFiles, 10)} are now part of it.`
    : 'It has changed since you looked.';
  return new RalphError(
    'stale-revision',
    `${change} The gate now shows revision ${revision}: review that, then answer again.`,
  );
}

/**
 * Records the user's answer. Approving a stale revision throws `stale-revision`, and the gate is updated to show the
 * change.
 */
export async function recordGateAnswer(ctx: RunContext, { approved, revision, note, by }: GateAnswer): Promise<void> {
  const { state, code, reason } = ctx.run;
  const gate = findOpenGate(ctx.run);
  if (!gate || state !== 'waiting')
    throw new RalphError(
      'no-gate',
      `${formatRunLabel(ctx.run)} is not waiting for an answer: it is ${getRunStateTerm(ctx.run)}.${code === 'pr-closed' ? ` ${reason}` : ''}`,
    );
  if (approved) {
    if (gate.kind !== 'conflict' && gate.kind !== 'permission') await prepareWorktree(ctx);
    const committedFiles = EDITABLE_GATE_KINDS.includes(gate.kind) ? await commitManualEdits(ctx) : [];
    const current = await buildCurrentGate(ctx, gate);
    if (current.revision !== gate.revision) {
      ctx.record({ type: 'gate-opened', gate: questionSchema.parse(current) });
      throw createStaleRevisionError(current.revision, committedFiles);
    }
  }
  if (revision !== gate.revision) throw createStaleRevisionError(gate.revision);
  if (!approved && gate.kind === 'held')
    await prepareWorktree(ctx).then(() => dropWork(ctx, getHeldJobFingerprints(ctx)));
  if (!approved && gate.kind === 'plan' && isKind(ctx, 'prp'))
    await prepareWorktree(ctx).then(() => commitPlanEdits(ctx));
  if (!approved && gate.kind === 'plan' && isKind(ctx, 'phase'))
    await prepareWorktree(ctx).then(() => commitPlans(ctx));
  ctx.record({ type: 'gate-answered', id: gate.id, approved, note, by });
}
