import fs from 'node:fs';
import path from 'node:path';
import { isTaskPlan } from '../plans/formats/task';
import { type Plan } from '../plans/model/types';
import { toRealPath } from '../util/files';

export type Subject =
  /** `prefix` names the kind of a plan that is in no phase. */
  | { kind: 'plan'; phase: string | null; number: string; prefix?: string }
  /** A queue has no `phase`. */
  | { kind: 'phase'; phase: string | null }
  | { kind: 'milestone' }
  | { kind: 'prp'; slug: string };

export interface Names {
  worktree: string;
  branch: string;
}

/** Returns a slug that is safe in a directory name and in a ref on every platform. */
export function toSlug(text: string): string {
  const slug = text.replace(/[^\p{L}\p{M}\p{N}.]+/gu, '-').replace(/\.{2,}|\.(?=lock\b)/g, '-');
  return (
    [...slug]
      .slice(0, 40)
      .join('')
      .replace(/^[-.]+|[-.]+$/g, '') || 'work'
  );
}

export function toPlanSubject(plan: Pick<Plan, 'path' | 'phase' | 'number' | 'summaryPath'>): Subject {
  const prefix = plan.summaryPath ? 'quick' : isTaskPlan(plan) ? 'task' : 'plan';
  return { kind: 'plan', phase: plan.phase, number: plan.number, prefix };
}

function getNameStems(subject: Subject): { suffix: string; branch: string } {
  if (subject.kind === 'prp') return { suffix: toSlug(subject.slug), branch: `prp/${toSlug(subject.slug)}` };
  if (subject.kind === 'milestone') return { suffix: 'milestone', branch: 'milestone/integration' };
  if (subject.kind === 'phase' && subject.phase === null) return { suffix: 'queue', branch: 'queue/integration' };
  const phase = toSlug(subject.phase?.replace(/^0+(?=\d)/, '') ?? '');
  if (subject.kind === 'phase') return { suffix: `p${phase}`, branch: `phase/${phase}/integration` };
  const plan = toSlug(subject.number);
  const { prefix = 'quick' } = subject;
  if (subject.phase === null) return { suffix: `${prefix}-${plan}`, branch: `${prefix}/${plan}` };
  return { suffix: `p${phase}-${plan}`, branch: `phase/${phase}/plan-${plan}` };
}

interface WorktreeLocation {
  checkout: string;
  root: string;
}

export function getPreferredNames(subject: Subject, { checkout, root }: WorktreeLocation): Names {
  const { suffix, branch } = getNameStems(subject);
  return { worktree: path.join(root, `${path.basename(checkout)}-${suffix}`), branch };
}

/**
 * Names a worktree and its branch: `shop-p2-01` on `phase/2/plan-01`. A name that is taken gets `-2`, `-3` and so on,
 * and a branch that another blocks, as `phase/2` does, has its slashes flattened.
 */
export function chooseNames(
  subject: Subject,
  location: WorktreeLocation,
  taken: { branches: string[]; worktrees: string[] },
): Names {
  // Some file systems ignore case, and refs are files.
  const branches = taken.branches.map((branch) => branch.toLowerCase());
  const worktrees = new Set(taken.worktrees.map((worktree) => worktree.toLowerCase()));
  const preferred = getPreferredNames(subject, location);
  const blocked = branches.some((branch) => preferred.branch.toLowerCase().startsWith(`${branch}/`));
  const stem = blocked ? preferred.branch.replaceAll('/', '-') : preferred.branch;
  for (let attempt = 1; ; attempt++) {
    const suffix = attempt === 1 ? '' : `-${attempt}`;
    const branch = stem + suffix;
    const worktree = preferred.worktree + suffix;
    const branchTaken = branches.some((other) => `${other}/`.startsWith(`${branch.toLowerCase()}/`));
    if (!branchTaken && !worktrees.has(worktree.toLowerCase()) && !fs.existsSync(worktree)) return { worktree, branch };
  }
}

/** Returns the directory for a checkout's worktrees, as the real path that git will report. */
export function resolveWorktreeRoot(checkout: string, configured: string): string {
  return toRealPath(path.resolve(checkout, configured));
}
