// Builds the text edits that a merge makes to GSD's progress files.
import path from 'node:path';
import { normalizeId } from '../../../model/names';
import { groupPlansIntoPhases } from '../../../model/phases';
import type { Phase, Plan, ProgressEdit, ProgressUpdate } from '../../../model/types';
import { readFrontmatter } from '../../../parsing/frontmatter';
import { toYamlText } from '../../../parsing/yaml';
import { getRoadmapPath, getVerificationPath, isInPlanningDirectory, PROGRESS_FILES } from '../paths';
import { addUserSetup, getUserSetupPath } from '../plan/user-setup';
import { updateRequirementsFile } from './requirements';
import { updateRoadmapFile } from './roadmap';
import { listMilestonePhases } from './roadmap-phases';
import { type PhaseStatus, updateStateFile } from './state';

export const isGsdProgressFile = (file: string): boolean =>
  isInPlanningDirectory(file) && PROGRESS_FILES.includes(path.posix.basename(file));

export interface MergeContext {
  /** The project's plans before the merge. */
  plans: Plan[];
  /** The paths of the plans that the merge completes. */
  merged: string[];
  /** The directories of the phases whose passed or accepted verification the merge includes. */
  verified: string[];
  /** YYYY-MM-DD */
  date: string;
  /** ISO 8601 */
  time: string;
  /** Reads a file by its path relative to the project root. */
  readFile: (file: string) => string | null;
  /** The merge is being reverted. */
  isUndo?: boolean;
}

export interface ProgressFileEdit {
  file: string;
  /** If `creates` is set and the file is missing, receives empty text. */
  edit: (text: string) => ProgressEdit;
  creates?: boolean;
}

const isFinished = (plan: Plan, { merged, isUndo }: MergeContext): boolean =>
  merged.includes(plan.path) ? !isUndo : plan.done && !plan.summaryWarning;
const includesVerification = ({ verified, isUndo }: MergeContext, directory: string): boolean =>
  !isUndo && verified.includes(directory);

function buildProgressUpdate({ number, name, folder: directory, plans }: Phase, merge: MergeContext): ProgressUpdate {
  return {
    phase: number,
    phaseName: name,
    plans: plans.map((plan) => ({
      id: plan.id,
      fileName: path.posix.basename(plan.path),
      done: isFinished(plan, merge),
    })),
    verified: includesVerification(merge, directory),
    date: merge.date,
    isUndo: merge.isUndo,
  };
}

function editRoadmap(text: string, touched: Phase[], merge: MergeContext): ProgressEdit {
  const notes = touched
    .flatMap(({ plans }) => plans.filter((plan) => plan.done && !isFinished(plan, merge)))
    .map(({ id, summaryWarning }) => `The summary of ${id} ${summaryWarning}, so its phase was not marked complete.`);
  for (const phase of touched) {
    const edited = updateRoadmapFile(text, buildProgressUpdate(phase, merge));
    text = edited.text;
    if (edited.note) notes.push(edited.note);
  }
  return { text, note: notes.join(' ') || null };
}

type PhaseProgress = PhaseStatus & { requirements: string[] };

const collectRequirements = (sources: (Plan | PhaseProgress)[]): string[] =>
  sources.flatMap(({ requirements }) => requirements);

/** A requirement is met when the last plan that lists it is finished, and the last phase that lists it has started. */
function listMetRequirements(plans: Plan[], phaseStatuses: PhaseProgress[], merge: MergeContext): string[] {
  const unmetIds = collectRequirements([
    ...plans.filter((plan) => !isFinished(plan, merge)),
    ...phaseStatuses.filter(({ complete, plans: planResults }) => !complete && !planResults.some(Boolean)),
  ]);
  return collectRequirements([
    ...plans.filter((plan) => merge.merged.includes(plan.path)),
    ...phaseStatuses.filter((phase) => phase.touched && phase.complete),
  ]).filter((id) => !unmetIds.includes(id));
}

/** Lists the requirements of the reverted plans, and those that only their phase's completion had met. */
function listReopenedRequirements(plans: Plan[], phaseStatuses: PhaseProgress[], merge: MergeContext): string[] {
  const met = collectRequirements(plans.filter((plan) => isFinished(plan, merge)));
  return [
    ...collectRequirements(plans.filter((plan) => merge.merged.includes(plan.path))),
    ...collectRequirements(phaseStatuses.filter(({ touched }) => touched)).filter((id) => !met.includes(id)),
  ];
}

function buildPlanningRootEdits(root: string, plans: Plan[], merge: MergeContext): ProgressFileEdit[] {
  const phases = groupPlansIntoPhases(plans);
  const merged = plans.filter((plan) => merge.merged.includes(plan.path));
  const touched = phases.filter(
    ({ folder: directory }) => merged.some((plan) => plan.folder === directory) || merge.verified.includes(directory),
  );
  const readFrontmatterKey = (file: string, key: string): string =>
    toYamlText(readFrontmatter(merge.readFile(file) ?? '').data[key]);
  const roadmap = editRoadmap(merge.readFile(getRoadmapPath(root)) ?? '', touched, merge).text;
  const listed = listMilestonePhases(roadmap, readFrontmatterKey(`${root}/STATE.md`, 'milestone') || null);

  const isVerified = ({ folder: directory, number, plans: phasePlans }: Phase): boolean =>
    phasePlans.every((plan) => isFinished(plan, merge)) &&
    (touched.some((phase) => phase.folder === directory)
      ? includesVerification(merge, directory)
      : readFrontmatterKey(getVerificationPath({ folder: directory, number }), 'status') === 'passed');
  const unlisted = phases.map(({ number, name }) => ({ number, name, complete: false, requirements: [] }));
  const phaseStatuses = (listed.length ? listed : unlisted).map((entry): PhaseProgress => {
    const matchingPhases = phases.filter(({ number }) => normalizeId(number) === normalizeId(entry.number));
    return {
      ...entry,
      plans: matchingPhases.flatMap((phase) => phase.plans.map((plan) => isFinished(plan, merge))),
      complete: entry.complete || (matchingPhases.length > 0 && matchingPhases.every(isVerified)),
      touched: matchingPhases.some((phase) => touched.includes(phase)),
    };
  });

  const { date, time, isUndo } = merge;
  const requirements = (isUndo ? listReopenedRequirements : listMetRequirements)(plans, phaseStatuses, merge);
  const state = { phases: phaseStatuses, merged: merged.map(({ id }) => id), date, time, isUndo };
  const setups = Map.groupBy(
    merged.filter(({ userSetup }) => userSetup.length && !isUndo),
    getUserSetupPath,
  );
  return [
    { file: getRoadmapPath(root), edit: (text) => editRoadmap(text, touched, merge) },
    { file: `${root}/STATE.md`, edit: (text) => updateStateFile(text, state) },
    { file: `${root}/REQUIREMENTS.md`, edit: (text) => updateRequirementsFile(text, requirements, isUndo) },
    ...[...setups].map(([file, setupPlans]) => ({
      file,
      edit: (text: string) => addUserSetup(text, setupPlans, merge.date),
      creates: true,
    })),
  ];
}

export function buildProgressFileEdits(merge: MergeContext): ProgressFileEdit[] {
  const activePlans = merge.plans.filter((plan) => plan.format === 'gsd' && !plan.archived && !plan.leftOutOfPhase);
  return [...Map.groupBy(activePlans, ({ root }) => root)]
    .filter(([, plans]) =>
      plans.some((plan) => merge.merged.includes(plan.path) || merge.verified.includes(plan.folder)),
    )
    .flatMap(([root, plans]) => buildPlanningRootEdits(root, plans, merge));
}
