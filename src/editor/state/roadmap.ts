// Roadmap queries for the views, and the dialog that describes what a milestone run would do.
import type { Config } from '../../config/schema';
import { getPhasesDirectory } from '../../plans/formats/gsd/paths';
import { isDeferrableCheckpoint } from '../../plans/formats/gsd/plan/human-checks';
import { listOpenPhases, type Roadmap, type RoadmapPhase } from '../../plans/formats/gsd/roadmap/read-roadmap';
import { normalizeId } from '../../plans/model/names';
import { hasErrors } from '../../plans/model/phases';
import type { Plan } from '../../plans/model/types';
import type { RunSummary } from '../../runs/model/model';
import { isClosed, isInReview } from '../../runs/model/queries';
import { formatCost, formatList, pluralize, toSingleLine } from '../../util/format';
import { BACKUP_NOTE, formatBulletList } from './dialogs';
import { formatRunCost, formatRunPosition, formatRunTally, joinInline } from './labels';
import { listPlansInDirectory } from './lookups';
import { listOfferedActions } from './offers';
import { isMilestone, isUnpulled, listProjectChildRuns, type ProjectState } from './project-state';

export function listRoadmapPhasePlans(project: ProjectState, { folder }: RoadmapPhase): Plan[] {
  return listPlansInDirectory(project, folder).filter((plan) => !plan.leftOutOfPhase);
}

/** The open milestone run of the roadmap. */
export function findRoadmapRun({ runs }: ProjectState, { root }: Pick<Roadmap, 'root'>): RunSummary | undefined {
  return runs.find((run) => isMilestone(run) && run.milestone?.root === root && !isClosed(run));
}

/** Matches by phase number, since a planning agent may name the directory differently. */
export function findRoadmapPhaseRun(
  project: ProjectState,
  root: string,
  { number }: RoadmapPhase,
): RunSummary | undefined {
  return project.runs.find(
    (run) =>
      run.phase?.folder.startsWith(`${getPhasesDirectory(root)}/`) &&
      normalizeId(run.phase.number) === normalizeId(number) &&
      (!isClosed(run) || isUnpulled(project, run)),
  );
}

export function listUnplannedPhases(project: ProjectState, roadmap: Roadmap): RoadmapPhase[] {
  return listOpenPhases(roadmap, project.plans).filter(({ folder }) => !listPlansInDirectory(project, folder).length);
}

/** The open phases that a start would run: it does not repeat those that the roadmap's open run has finished. */
function listRemainingPhases(project: ProjectState, roadmap: Roadmap): RoadmapPhase[] {
  const run = findRoadmapRun(project, roadmap);
  const finished = (run ? listProjectChildRuns(project, run) : []).filter(({ integrated }) => integrated);
  return listOpenPhases(roadmap, project.plans).filter(
    ({ number }) => !finished.some(({ phase }) => phase && normalizeId(phase.number) === normalizeId(number)),
  );
}

interface FinishedWorkDialog {
  run: RunSummary;
  question: string;
  detail: string;
  /** Each button's title and its action. The first is the default. */
  choices: Record<string, 'merge' | 'restart' | 'continue'>;
}

/** Null unless the roadmap's run is finished, and either its merge was undone or a start would run nothing. */
export function buildFinishedWorkDialog(project: ProjectState, roadmap: Roadmap): FinishedWorkDialog | null {
  const run = findRoadmapRun(project, roadmap);
  if (!run || !(run.state === 'done' || isInReview(run))) return null;
  const remainingCount = listRemainingPhases(project, roadmap).length;
  if (remainingCount && !run.undoCommit) return null;
  const { undoCommit, pullRequest, origin } = run;
  const facts = joinInline(formatRunPosition(project, run), formatRunTally(project, run), formatRunCost(run));
  const location = undoCommit
    ? `Its merge into ${origin.branch} was undone.`
    : pullRequest
      ? `It is in pull request #${pullRequest.number}.`
      : `It is not merged into ${origin.branch} yet.`;
  const canMerge = listOfferedActions(project, run).includes('merge');
  return {
    run,
    question: `Finished work exists for ${toSingleLine(roadmap.title, 60)}.`,
    detail: `${facts}. ${location}\n\nStart Afresh discards that run, and agents do its work again. The work is first ${BACKUP_NOTE}.`,
    choices: {
      ...(canMerge && { [undoCommit ? 'Merge It Again' : 'Merge It']: 'merge' }),
      ...(remainingCount > 0 && { [`Run the Remaining ${remainingCount > 1 ? 'Phases' : 'Phase'}`]: 'continue' }),
      'Start Afresh': 'restart',
    },
  };
}

interface MilestoneDialog {
  question: string;
  detail: string;
  /** Each button's title, and what it does with an agent's plans. The first is the default. */
  choices: Record<string, Config['loop']['planning'] | undefined>;
}

/** With `isRestart`, the roadmap's run is discarded after the dialog, so its finished phases run again. */
export function buildMilestoneDialog(
  project: ProjectState,
  roadmap: Roadmap,
  config: Config,
  { isRestart = false } = {},
): MilestoneDialog {
  const { budgetUsd, planning, review, maxParallel } = config.loop;
  const remainingPhases = isRestart ? listOpenPhases(roadmap, project.plans) : listRemainingPhases(project, roadmap);
  // With every phase integrated, a halted run still has its checks or its merge to resume.
  const phases = remainingPhases.length ? remainingPhases : listOpenPhases(roadmap, project.plans);
  const unplanned = listUnplannedPhases(project, roadmap).flatMap((phase) =>
    remainingPhases.includes(phase) ? phase.number : [],
  );
  const listOpenPlans = (phase: RoadmapPhase): Plan[] =>
    listRoadmapPhasePlans(project, phase).filter((plan) => !plan.done);
  const lines = phases.map((phase) => {
    const size = unplanned.includes(phase.number) ? 'no plans yet' : pluralize(listOpenPlans(phase).length, 'plan');
    return `Phase ${phase.number}: ${toSingleLine(phase.name, 50)} (${size})`;
  });
  const haltReasons = phases
    .flatMap(listOpenPlans)
    .flatMap((plan) => [
      ...(hasErrors(plan) ? [`${plan.id} has errors`] : []),
      ...plan.tasks.flatMap((task) =>
        task.human && (review === 'now' || !isDeferrableCheckpoint(task))
          ? `${plan.id} asks "${toSingleLine(task.name, 50)}"`
          : [],
      ),
    ]);
  const unplannedLabel = `${unplanned.length === 1 ? 'phase' : 'phases'} ${formatList(unplanned, 12)}`;
  const paragraphs = [
    formatBulletList(lines),
    `${haltReasons.length ? `It will stop where ${formatList(haltReasons, 3)}. ` : ''}A decision, a permission, a conflict or a stuck plan blocks what depends on it. ${
      review === 'now' ? 'So does every other question, as loop.review is "now".' : 'The rest waits for your review.'
    }`,
    `The cap is ${formatCost(budgetUsd)}${config.isBudgetExplicit ? '' : ' of billed cost'}, with ${pluralize(maxParallel, 'agent')} at once. Your checkout changes only when you merge.`,
    unplanned.length > 0 &&
      (planning === 'never'
        ? `It halts at ${unplannedLabel} until you have written the plans, as loop.planning is "never".`
        : `An agent will plan ${unplannedLabel}, and the commands in its plans are executed. May they run before you have approved them?`),
  ];
  const [gate, auto] = [{ 'Run, and Ask Me First': 'gate' }, { 'Run Them Unapproved': 'auto' }] as const;
  const planningChoices = planning === 'auto' ? { ...auto, ...gate } : { ...gate, ...auto };
  return {
    question: `Run ${pluralize(phases.length, 'phase')} of ${toSingleLine(roadmap.title, 60)}?`,
    detail: paragraphs.filter(Boolean).join('\n\n'),
    choices: unplanned.length && planning !== 'never' ? planningChoices : { 'Run Milestone': undefined },
  };
}
