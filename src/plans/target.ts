import fs from 'node:fs';
import path from 'node:path';
import { RalphError, tryOrNull } from '../util/errors';
import { toPosix, toRealPath } from '../util/files';
import { formatList } from '../util/format';
import { parsePlanStem } from './formats/gsd/names';
import { FORMATS } from './formats/registry';
import { normalizeId, stripProjectCode } from './model/names';
import { groupPlansIntoPhases } from './model/phases';
import type { Phase, Plan } from './model/types';
import { findProjectRoot } from './project';

type PlanOrPhase = { kind: 'plan'; plan: Plan } | { kind: 'phase'; phase: Phase };

const toPlanTarget = (plan: Plan): PlanOrPhase => ({ kind: 'plan', plan });
const toPhaseTarget = (phase: Phase): PlanOrPhase => ({ kind: 'phase', phase });
const getTargetPath = (target: PlanOrPhase): string =>
  target.kind === 'plan' ? target.plan.path : target.phase.folder;
const isUnarchived = (target: PlanOrPhase): boolean =>
  !(target.kind === 'plan' ? target.plan : target.phase.plans[0])?.archived;

function findTargetsByPath(plans: Plan[], file: string, projectRoot: string): PlanOrPhase[] {
  const relativePaths = [path.relative(projectRoot, file), path.relative(toRealPath(projectRoot), toRealPath(file))];
  const paths = new Set(relativePaths.map(toPosix));
  return [
    ...plans
      .filter((plan) => paths.has(plan.path) || (plan.phase === null && paths.has(plan.folder)))
      .map(toPlanTarget),
    ...groupPlansIntoPhases(plans.filter((plan) => paths.has(plan.folder))).map(toPhaseTarget),
  ];
}

function findTargetsByName(plans: Plan[], name: string): PlanOrPhase[] {
  const requestedNames = new Set([name, stripProjectCode(name)].map(normalizeId));
  const matchesName = (...names: string[]): boolean =>
    names.some((candidate) => requestedNames.has(normalizeId(candidate)));
  const phases = groupPlansIntoPhases(plans).filter(({ number, folder: directory }) =>
    matchesName(number, path.posix.basename(directory)),
  );
  const named = plans.filter((plan) => {
    const fileName = path.posix.basename(plan.path);
    const stem = parsePlanStem(fileName) ?? '';
    return matchesName(plan.id, fileName, stem.includes('-') ? stem : plan.id);
  });
  // `2` resolves to phase 2 rather than quick task 2, and `02-01` to the numbered plan rather than a bare PLAN.md
  // beside it.
  const hasLivePhase = phases.map(toPhaseTarget).some(isUnarchived);
  const preferredPlans = named.filter(
    (plan) => !(plan.phase === null && hasLivePhase) && !(plan.leftOutOfPhase && named.length > 1),
  );
  return [...phases.map(toPhaseTarget), ...preferredPlans.map(toPlanTarget)];
}

/** Explains why `file` is not a plan of the project at `projectRoot`. Returns null if it is not an existing file. */
function describeUnlistedFile(file: string, projectRoot: string): string | null {
  if (!tryOrNull(() => fs.statSync(file).isFile())) return null;
  const fileRoot = findProjectRoot(path.dirname(file));
  if (fileRoot && toRealPath(fileRoot) !== toRealPath(projectRoot))
    return `It belongs to the project in ${fileRoot}. Run the command there.`;
  const examples = FORMATS.flatMap(({ title, planGlobs: [glob] }) => (glob ? `${glob} (${title})` : []));
  return `It is not a plan: plans are read from paths such as ${examples.join(', ')}. To run its text, pass that to --task.`;
}

/** Resolves a path, a plan id or a phase number to a plan or phase. */
export function resolveTarget(
  plans: Plan[],
  target: string,
  context: { projectRoot: string; cwd: string },
): PlanOrPhase {
  const { projectRoot, cwd } = context;
  const name = target.trim().replaceAll('\\', '/');
  const lookups = [
    () => findTargetsByPath(plans, path.resolve(cwd, name), projectRoot),
    () => findTargetsByPath(plans, path.resolve(projectRoot, name), projectRoot),
    () => findTargetsByName(plans, name),
  ];
  const matches = name
    ? lookups.reduce<PlanOrPhase[]>((results, lookup) => (results.length ? results : lookup()), [])
    : [];
  const [first, ...others] = matches.some(isUnarchived) ? matches.filter(isUnarchived) : matches;
  if (first && !others.length) return first;
  if (first) {
    const paths = formatList([first, ...others].map(getTargetPath), 10);
    throw new RalphError(
      'ambiguous-target',
      `"${target}" matches more than one plan or phase: ${paths}. Give the path instead.`,
    );
  }
  const defaultRemediation = plans.length
    ? `Give a plan's path, its id (such as ${plans[0]?.id}) or a phase's number; "ralph-worktrees plans" lists them.`
    : `There are no plans in ${projectRoot}. To run a description instead, pass --task.`;
  const remediation = describeUnlistedFile(path.resolve(cwd, name), projectRoot) ?? defaultRemediation;
  throw new RalphError('unknown-target', `No plan or phase matches "${target}". ${remediation}`);
}
