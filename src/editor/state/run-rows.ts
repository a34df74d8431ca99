// The Runs tree: runs, their iterations or PRP stages, and what those made.
import path from 'node:path';
import { groupArtifacts } from '../../prp/artifacts';
import type { Stage } from '../../runs/model/events';
import type { Iteration, PrpRun, Run, RunSummary } from '../../runs/model/model';
import { isActive, isClosed, isFinished, listAllIterations } from '../../runs/model/queries';
import { findOpenGate, QUESTIONS } from '../../runs/model/questions';
import { listChildIds } from '../../runs/model/tree';
import { formatDuration, pluralize, toSingleLine } from '../../util/format';
import { formatIterationStatus, getIterationReason, getIterationStatus } from './iteration-status';
import {
  formatGateSubject,
  formatRunCost,
  formatRunState,
  formatRunTally,
  formatRunTitle,
  type Icon,
  joinInline,
  joinLines,
  listRunDetails,
  RUN_ICONS,
  TASK_ICONS,
} from './labels';
import { listOfferedActions, listRunOffers } from './offers';
import { countOpenItems, listProjectChildRuns, listProjectRunTree, type ProjectState } from './project-state';
import { buildPullRequestRows } from './pull-request-rows';
import { type Row, toUrlClick } from './row';

const RECENT_RUN_COUNT = 20;

const STAGES: { stage: Stage; label: string; artifact: keyof PrpRun['artifacts'] }[] = [
  { stage: 'investigate', label: 'Investigate', artifact: 'investigation' },
  { stage: 'plan', label: 'Plan', artifact: 'plan' },
  { stage: 'implement', label: 'Implement', artifact: 'report' },
  { stage: 'review', label: 'Review', artifact: 'review' },
];

function getIterationDisplay(run: Run, iteration: Iteration): { icon: Icon; state: string } {
  const { agent, rewound } = iteration;
  if (rewound) return { icon: { id: 'discard' }, state: 'rewound' };
  const status = getIterationStatus(run, iteration);
  const state = formatIterationStatus(status);
  switch (status) {
    case 'working':
      return { icon: RUN_ICONS.running, state: 'running' };
    case 'cancelled':
      return { icon: { id: 'discard' }, state };
    case 'unjudged':
      return { icon: { id: 'circle-slash' }, state: agent && agent.outcome !== 'finished' ? agent.outcome : state };
    default:
      return { icon: status === 'done' ? RUN_ICONS.done : TASK_ICONS[status], state };
  }
}

function buildFileRow(parent: Pick<Row, 'root' | 'runId' | 'iteration'>, file: string, click: Row['click']): Row {
  const directory = path.posix.dirname(file);
  const display = { label: path.posix.basename(file), description: directory === '.' ? '' : directory, tooltip: file };
  return {
    ...parent,
    paths: [file],
    key: file,
    ...display,
    icon: { id: click === 'showChanges' ? 'diff' : 'book' },
    click,
  };
}

function buildIterationRows(project: ProjectState, run: Run, iterations: Iteration[]): Row[] {
  const mayRewind = listOfferedActions(project, run).includes('rewind');
  return iterations.map((iteration) => buildIterationRow(project, run, iteration, mayRewind));
}

function buildIterationRow(project: ProjectState, run: Run, iteration: Iteration, mayRewind: boolean): Row {
  const { number, title, judgement, agent, startedAt, endedAt, commit, snapshot, rewound } = iteration;
  const { icon, state } = getIterationDisplay(run, iteration);
  const target = { root: project.root, runId: run.id, iteration: number };
  const files = commit || snapshot ? (judgement?.files ?? []) : [];
  const usage = joinInline(
    endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt)),
    agent && formatRunCost(agent),
  );
  const canRewind = mayRewind && commit !== null && !rewound;
  return {
    ...target,
    key: String(number),
    label: `${number}. ${toSingleLine(title)}`,
    description: joinInline(state, usage),
    tooltip: joinLines(
      toSingleLine(title),
      joinInline(state, usage),
      toSingleLine(getIterationReason(run, iteration), 400),
    ),
    icon,
    offers: [...(commit || snapshot ? (['changes'] as const) : []), ...(canRewind ? (['rewind'] as const) : [])],
    click: 'showRun',
    children: files.length ? () => files.map((file) => buildFileRow(target, file, 'showChanges')) : undefined,
  };
}

function buildStageRows(project: ProjectState, run: PrpRun): Row[] {
  const target = { root: project.root, runId: run.id };
  return STAGES.map(({ stage, label, artifact }) => {
    const iterations = run.iterations.filter(
      (iteration) => (iteration.stage === 'repair' ? 'implement' : iteration.stage) === stage,
    );
    const latest = iterations.at(-1);
    const file = run.artifacts[artifact];
    const working = latest?.number === run.iteration && run.state === 'running';
    const display = latest && (working || !file || stage === 'implement') ? getIterationDisplay(run, latest) : null;
    const buildChildren = (): Row[] => [
      ...(file ? [buildFileRow(target, file, 'showArtifacts')] : []),
      ...buildIterationRows(project, run, iterations),
    ];
    return {
      ...target,
      key: stage,
      label,
      description: display?.state,
      icon: display?.icon ?? (file ? TASK_ICONS.approved : TASK_ICONS.pending),
      children: latest || file ? buildChildren : undefined,
    };
  });
}

/** The gates of a run tree are listed under its root, so that no nested row has to be expanded to see them. */
function buildGateRows(project: ProjectState, rootRun: RunSummary): Row[] {
  return listProjectRunTree(project, rootRun).flatMap((run) => {
    const gate = findOpenGate(run);
    if (!gate) return [];
    const subject = run === rootRun ? formatGateSubject(gate) : `${formatRunTitle(run)}: ${formatGateSubject(gate)}`;
    const display = { label: `Review ${QUESTIONS[gate.kind].subject}`, description: subject, icon: RUN_ICONS.waiting };
    return { root: project.root, runId: run.id, key: `gate ${run.id}`, ...display, click: 'reviewGate' };
  });
}

function buildReviewRows(project: ProjectState, rootRun: RunSummary): Row[] {
  const openItemCount = countOpenItems(project, rootRun);
  if (!openItemCount && !rootRun.milestone) return [];
  const display = openItemCount
    ? { description: `${pluralize(openItemCount, 'thing')} to check`, icon: { ...RUN_ICONS.waiting, id: 'checklist' } }
    : { icon: { id: 'checklist' } };
  return [{ root: project.root, runId: rootRun.id, key: 'review', label: 'Review', ...display, click: 'showReview' }];
}

function buildJobRows({ root }: ProjectState, { id, jobUrl }: RunSummary): Row[] {
  const display = { label: 'Job on GitHub Actions', tooltip: jobUrl ?? '', icon: { id: 'link-external' } };
  return jobUrl ? [{ root, runId: id, key: 'job', ...display, click: toUrlClick(jobUrl) }] : [];
}

function buildChildRows(project: ProjectState, summary: RunSummary): Row[] {
  const run = project.run(summary.id);
  if (!run) return [];
  const leadingRows = run.parent
    ? []
    : [
        ...buildGateRows(project, summary),
        ...buildReviewRows(project, summary),
        ...buildPullRequestRows(project.root, summary),
      ];
  if (run.kind === 'prp') return [...leadingRows, ...buildStageRows(project, run)];
  return [
    ...leadingRows,
    ...buildJobRows(project, summary),
    ...listProjectChildRuns(project, run).map((child) => buildRunRow(project, child)),
    ...buildIterationRows(project, run, listAllIterations(run)),
  ];
}

function buildRunRow(project: ProjectState, run: RunSummary): Row {
  const subject = run.phase ? run.phase.name : toSingleLine(run.title);
  const isDiscarded = run.state === 'discarded';
  const isOver = isClosed(run) || (isFinished(run) && run.pullRequest !== null);
  return {
    root: project.root,
    runId: run.id,
    key: run.id,
    // A later run of the same subject has the same title, and a narrow view hides the description.
    label: `${formatRunTitle(run)}${isDiscarded ? ' (discarded)' : ''}`,
    description: joinInline(
      !isDiscarded && formatRunState(project, run),
      isFinished(run) && formatRunTally(project, run),
      formatRunCost(run),
      subject,
    ),
    tooltip: joinLines(toSingleLine(run.title, 400), run.branch, ...listRunDetails(project, run)),
    icon: RUN_ICONS[run.state],
    offers: listRunOffers(project, run),
    click: 'showRun',
    children: () => buildChildRows(project, run),
    // Applies only when the row first appears, so it is expanded for every run that may still gain children.
    expanded: !run.parent && !isOver,
  };
}

function buildArtifactRows({ root, artifacts }: ProjectState): Row[] {
  return groupArtifacts(artifacts).map(({ name, artifacts: members }) => ({
    root,
    paths: members.map((member) => member.path),
    key: name,
    label: name,
    description: [...new Set(members.map(({ kind }) => kind))].join(', '),
    icon: { id: 'book' },
    click: 'showArtifacts',
  }));
}

/** Runs that wait for the user, then active runs, then the rest by their latest change. */
export function buildRunRows(project: ProjectState): Row[] {
  const { root, runs, artifacts } = project;
  const getRank = (run: RunSummary): number => (run.state === 'waiting' ? 0 : isActive(run) ? 1 : 2);
  const getSortTime = (run: RunSummary): string => (getRank(run) < 2 ? run.createdAt : run.updatedAt);
  const memberIds = new Set(runs.flatMap(listChildIds));
  const sorted = runs
    .filter((run) => !memberIds.has(run.id))
    .sort((a, b) => getRank(a) - getRank(b) || getSortTime(b).localeCompare(getSortTime(a)));
  const toRows = (summaries: RunSummary[]): Row[] => summaries.map((run) => buildRunRow(project, run));
  const older = sorted.slice(RECENT_RUN_COUNT);

  const rows = toRows(sorted.slice(0, RECENT_RUN_COUNT));
  if (older.length) {
    const display = { label: 'Older', description: pluralize(older.length, 'run'), icon: { id: 'history' } };
    rows.push({ root, key: 'older', ...display, children: () => toRows(older) });
  }
  if (artifacts.length) {
    const display = {
      label: 'PRP artifacts',
      description: pluralize(artifacts.length, 'file'),
      icon: { id: 'library' },
    };
    rows.push({ root, key: 'artifacts', ...display, children: () => buildArtifactRows(project) });
  }
  return rows;
}
