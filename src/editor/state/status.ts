// The status bar's content.
import type { RunSummary } from '../../runs/model/model';
import { HALTED, isActive, isInReview, isPausing, wasStuck } from '../../runs/model/queries';
import { formatIterationCount } from '../../runs/report/terms';
import { formatDuration, pluralize, toSingleLine } from '../../util/format';
import {
  escapeUiText,
  formatRunName,
  formatRunPosition,
  formatRunState,
  formatRunTitle,
  formatUsageLimit,
  joinInline,
  listRunDetails,
  RUN_ICONS,
} from './labels';
import {
  type CommandTarget,
  countOpenItems,
  getRootRun,
  groupLiveRuns,
  isMilestone,
  listLocalRuns,
  listProjectRunTree,
  type LiveRuns,
  type ProjectState,
} from './project-state';

export interface Status {
  text: string;
  needsUser: boolean;
  /** The review that a click opens, in place of the loop controls. */
  review?: CommandTarget;
  /** For the tooltip. */
  sections: { title: string; lines: string[] }[];
}

interface ProjectRun {
  project: ProjectState;
  run: RunSummary;
}

const NEEDS_USER_STATES: readonly RunSummary['state'][] = ['waiting', 'stuck', 'interrupted'];
const IDLE_STATES: readonly RunSummary['state'][] = [...NEEDS_USER_STATES, 'done'];
const COUNTED_KINDS = [
  'running',
  'limited',
  'waiting',
  'inReview',
  'stuck',
  'interrupted',
  'paused',
  'stopped',
  'unpulled',
] as const;
const KIND_LABELS: Partial<Record<keyof LiveRuns, string>> = {
  done: 'to merge',
  inReview: 'to review',
  unpulled: 'to pull',
};

function createLiveRunLookup(projects: ProjectState[]): (kind: keyof LiveRuns) => ProjectRun[] {
  const all = projects.map((project) => ({ project, live: groupLiveRuns(project) }));
  return (kind) => all.flatMap(({ project, live }) => live[kind].map((run) => ({ project, run })));
}

/** `2 running · 1 waiting` */
export function formatRunCounts(
  projects: ProjectState[],
  kinds: readonly (keyof LiveRuns)[] = [...COUNTED_KINDS, 'done'],
): string {
  const listRuns = createLiveRunLookup(projects);
  return joinInline(
    ...kinds.map((kind) => listRuns(kind).length > 0 && `${listRuns(kind).length} ${KIND_LABELS[kind] ?? kind}`),
  );
}

/** A stopped group is listed without its members, so its tooltip says why any of its plans was stuck. */
function listStuckMemberCauses({ project, run }: ProjectRun): string[] {
  const members = run.state === 'stopped' ? listProjectRunTree(project, run).slice(1) : [];
  return members
    .filter((member) => member.plan && wasStuck(member))
    .map((member) => `${formatRunTitle(member)}: ${toSingleLine(member.reason, 400)}`);
}

function formatOpenItemCount({ project, run }: ProjectRun): string | false {
  const count = countOpenItems(project, run);
  return count > 0 && `${count} to check`;
}

function buildTooltipSection({ project, run }: ProjectRun): Status['sections'][number] {
  const elapsed = isActive(run) && run.startedAt && formatDuration(Date.now() - Date.parse(run.startedAt));
  return {
    title: joinInline(formatRunTitle(run), formatRunState(project, run), elapsed),
    lines: [...listRunDetails(project, run), ...listStuckMemberCauses({ project, run })],
  };
}

function formatRunStatus({ project, run }: ProjectRun): string {
  const showsIteration = run.state === 'running' && run.kind === 'plan' && run.iteration > 0;
  const iteration = showsIteration && formatIterationCount(run);
  const openItems = HALTED.includes(run.state) && formatOpenItemCount({ project, run });
  return `$(${RUN_ICONS[run.state].id}) Ralph ${joinInline(escapeUiText(formatRunName(run)), formatRunState(project, run), iteration, openItems)}`;
}

/** The root run, if all of these runs belong to one run tree. */
function findCommonRoot(shown: ProjectRun[]): ProjectRun | undefined {
  const [first, ...others] = shown.map(({ project, run }) => ({ project, run: getRootRun(project, run) }));
  return others.every(({ run }) => run === first?.run) ? first : undefined;
}

function formatMilestoneState({ project, run }: ProjectRun): string {
  if (run.state === 'limited') return formatUsageLimit(run);
  if (run.state === 'merged' || run.code === 'pr-closed') return formatRunState(project, run);
  if (run.state === 'stopped') return 'stopped';
  const counts = formatRunCounts(
    [project],
    ['running', 'waiting', 'stuck', 'interrupted', 'paused', 'stopped', 'done'],
  );
  return joinInline(isPausing(run) && 'pausing', counts);
}

function formatMilestoneStatus({ project, run }: ProjectRun): string {
  const state = formatMilestoneState({ project, run });
  return `$(${RUN_ICONS[run.state].id}) Ralph milestone · ${joinInline(formatRunPosition(project, run), state, formatOpenItemCount({ project, run }))}`;
}

/** Null if the window has no plans or runs to report. */
export function buildStatus(projects: ProjectState[]): Status | null {
  const listRuns = createLiveRunLookup(projects);
  const local = listLocalRuns(projects);
  const onWorktree = projects.length === 1 && local.length === 1;
  const counted = COUNTED_KINDS.flatMap(listRuns);
  // A stopped run may stay for days, so it must not replace the details of a run in progress.
  const inProgress = counted.filter(({ run }) => run.state !== 'stopped');
  const shown = onWorktree ? local : inProgress.length ? inProgress : counted;
  const needsUser = shown.some(({ run }) => NEEDS_USER_STATES.includes(run.state));
  const all = onWorktree ? local : [...counted, ...listRuns('done')];
  const commonRoot = findCommonRoot(shown.length ? shown : all);
  const hasReview =
    commonRoot &&
    (isInReview(commonRoot.run) || (isMilestone(commonRoot.run) && IDLE_STATES.includes(commonRoot.run.state)));
  const review = hasReview ? { root: commonRoot.project.root, runId: commonRoot.run.id } : undefined;
  const status = { needsUser, ...(review && { review }), sections: all.slice(0, 8).map(buildTooltipSection) };

  const [first] = shown;
  if (commonRoot && isMilestone(commonRoot.run) && !onWorktree)
    return { ...status, text: formatMilestoneStatus(commonRoot) };
  if (first && shown.length === 1) {
    const stoppedCount = !onWorktree && first.run.state !== 'stopped' && formatRunCounts(projects, ['stopped']);
    return { ...status, text: joinInline(formatRunStatus(first), stoppedCount) };
  }
  if (first) {
    const [limited] = listRuns('limited');
    const counts = formatRunCounts(
      projects,
      limited ? COUNTED_KINDS.filter((kind) => kind !== 'limited') : COUNTED_KINDS,
    );
    const text = `$(${RUN_ICONS[first.run.state].id}) Ralph ${joinInline(limited && formatUsageLimit(limited.run), counts, shown.some(({ run }) => isPausing(run)) && 'pausing')}`;
    return { ...status, text };
  }
  const plans = projects.flatMap((project) => project.plans).filter((plan) => !plan.archived);
  const progress = plans.length > 0 && `${plans.filter((plan) => plan.done).length}/${pluralize(plans.length, 'plan')}`;
  const text = joinInline(progress, formatRunCounts(projects, ['done']));
  return text ? { ...status, text: `Ralph ${text}` } : null;
}
