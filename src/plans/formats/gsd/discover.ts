import fs from 'node:fs';
import path from 'node:path';
import { isInside } from '../../../util/files';
import { compareText, getPhaseSortKey } from '../../model/names';
import type { Plan } from '../../model/types';
import { listEntryNames, readDirectoryEntries } from '../common/directories';
import { type PlanFile } from '../common/types';
import { identifyPlan, listSummaryNames, parsePhaseNumber, parsePlanStem, parseQuickTaskId } from './names';

/** A directory whose subdirectories are phases or quick tasks. */
type PlanDirectory = Pick<Plan, 'root' | 'workstream' | 'milestone'> & { path: string; quick: boolean };

const RESERVED = ['phases', 'quick', 'milestones', 'workstreams'];
const PLAN_PATH =
  /^\.planning(?:\/(?!(?:phases|quick|milestones|workstreams)\/)[^/]+)?(?:\/workstreams\/[^/]+)?\/(?:milestones\/[^/]+[-/])?(?:phases|quick)\/[^/]+(?:\/plans)?\/([^/]+)$/;

/** Whether a POSIX path relative to the project root has the location and name of a plan. */
export function isPlanPath(relativePosixPath: string): boolean {
  const fileName = PLAN_PATH.exec(relativePosixPath)?.[1];
  return fileName !== undefined && parsePlanStem(fileName) !== null;
}

/** A symlink into `.planning`, or to one of its ancestors, would list the same plans again. */
function isLinkToPlanning(projectRoot: string, link: string): boolean {
  try {
    const planning = fs.realpathSync(path.join(projectRoot, '.planning'));
    const target = fs.realpathSync(path.join(projectRoot, link));
    return isInside(planning, target) || isInside(target, planning);
  } catch {
    return false;
  }
}

function listSubdirectories(projectRoot: string, directory: string): string[] {
  return (readDirectoryEntries(path.join(projectRoot, directory)) ?? [])
    .filter(
      (entry) =>
        entry.isDirectory() || (entry.isSymbolicLink() && !isLinkToPlanning(projectRoot, `${directory}/${entry.name}`)),
    )
    .map((entry) => entry.name)
    .filter((name) => !name.startsWith('.'))
    .sort((a, b) => compareText(getPhaseSortKey(a), getPhaseSortKey(b)));
}

function listPlanDirectories(projectRoot: string, root: string, workstream: string | null): PlanDirectory[] {
  const buildPlanDirectories = (parent: string, milestone: string | null): PlanDirectory[] =>
    ['phases', 'quick'].map((kind) => ({
      root,
      workstream,
      milestone,
      path: `${parent}/${kind}`,
      quick: kind === 'quick',
    }));
  const archives = listSubdirectories(projectRoot, `${root}/milestones`).flatMap((name) => {
    const directory = `${root}/milestones/${name}`;
    const [, milestone, kind] = /^(.+)-(phases|quick)$/.exec(name) ?? [];
    return milestone
      ? [{ root, workstream, milestone, path: directory, quick: kind === 'quick' }]
      : buildPlanDirectories(directory, name);
  });
  return [...buildPlanDirectories(root, null), ...archives];
}

function listAllPlanDirectories(projectRoot: string): PlanDirectory[] {
  const projects = listSubdirectories(projectRoot, '.planning').filter((name) => !RESERVED.includes(name));
  return ['.planning', ...projects.map((name) => `.planning/${name}`)].flatMap((root) => [
    ...listPlanDirectories(projectRoot, root, null),
    ...listSubdirectories(projectRoot, `${root}/workstreams`).flatMap((name) =>
      listPlanDirectories(projectRoot, `${root}/workstreams/${name}`, name),
    ),
  ]);
}

function listPlanFiles(projectRoot: string, planDirectory: PlanDirectory, directoryName: string): PlanFile[] {
  const directory = `${planDirectory.path}/${directoryName}`;
  // An unreadable directory yields one placeholder plan, whose read then fails with the cause.
  const directEntries = readDirectoryEntries(path.join(projectRoot, directory))?.map((entry) => entry.name) ?? [
    'PLAN.md',
  ];
  const nested = directEntries.includes('plans') ? listEntryNames(path.join(projectRoot, directory, 'plans')) : [];
  const names = new Set([...directEntries, ...nested.map((name) => `plans/${name}`)]);
  const planFiles = [...names].sort(compareText).flatMap((name) => {
    const stem = parsePlanStem(path.posix.basename(name));
    return stem === null ? [] : [{ name, stem }];
  });
  const stems = planFiles.map(({ stem }) => stem);
  const phase = planDirectory.quick ? null : parsePhaseNumber(directoryName, stems);

  const identified = planFiles.map(({ name, stem }) => {
    const quickId = parseQuickTaskId(stem, directoryName);
    const identity =
      phase === null ? { id: quickId, number: quickId } : identifyPlan(stem, phase, planFiles.length > 1);
    return { name, stem, ...identity };
  });
  const byId = Map.groupBy(
    identified.filter(({ stem }) => stem),
    ({ id }) => id,
  );

  return identified.map(({ name, stem, id, number }) => {
    // A summary named only by id does not belong to this plan if another plan has that id, or if this is a bare
    // PLAN.md.
    const ownsId = stem ? byId.get(id)?.length === 1 : planFiles.length === 1;
    const summaries = listSummaryNames(name, ownsId ? id : null);
    const summary = summaries.find((candidate) => names.has(candidate));
    const { root, workstream, milestone } = planDirectory;
    const baseLocation = {
      path: `${directory}/${name}`,
      folder: directory,
      root,
      workstream,
      milestone,
      archived: milestone !== null,
    };
    const location = { ...baseLocation, id, phase, number, summaryPath: `${directory}/${summary ?? summaries[0]}` };
    return { location, stem, hasSummary: summary !== undefined };
  });
}

/**
 * Yields the plan files in GSD's order, one directory at a time. Only the known layout is walked, so symlinks cannot
 * cause a cycle.
 */
export function* discoverPlans(projectRoot: string): Generator<PlanFile[]> {
  for (const planDirectory of listAllPlanDirectories(projectRoot)) {
    const directories = listSubdirectories(projectRoot, planDirectory.path).map((name) => ({
      name,
      key: getPhaseSortKey(parsePhaseNumber(name, [])),
    }));
    if (!planDirectory.quick) directories.sort((a, b) => compareText(a.key, b.key));
    for (const { name } of directories) yield listPlanFiles(projectRoot, planDirectory, name);
  }
}
