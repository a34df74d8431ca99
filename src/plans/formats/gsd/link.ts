import { toSingleLine } from '../../../util/format';
import { normalizeId } from '../../model/names';
import type { Plan, Problem } from '../../model/types';
import { type LoadedPlan, type PlanFile, type PlanLoader } from '../common/types';
import { DependencyResolver, splitDependencyEntry } from './dependencies';
import { diagnosePlans, type LinkedPlan } from './diagnose';

/** As GSD counts it: any summary but a `blocked` one ends its plan. */
export const isDone = ({ progress }: LoadedPlan): boolean => progress.state !== 'open';

function createUnresolvedProblem(entry: string, line: number, done: boolean): Problem {
  const shown = toSingleLine(entry, 80);
  if (/\s/.test(entry) && !/\d-\d|\bplan \d/i.test(entry)) {
    const message = `The dependency "${shown}" names no plan or phase here, so it is not waited for. Use a plan's id, such as 02-01.`;
    return { line, severity: 'warning', message };
  }
  const message = `Unknown dependency "${shown}": no plan or other phase has that name. Correct it, or remove it from depends_on.`;
  return { line, severity: done ? 'warning' : 'error', message };
}

function resolveDependencies(
  file: PlanFile,
  resolver: DependencyResolver,
  getLoadedPlan: PlanLoader,
): { dependencies: PlanFile[]; problems: Problem[] } {
  const { content, dependencyLines, progress } = getLoadedPlan(file);
  const dependencies = new Set<PlanFile>();
  const problems: Problem[] = [];
  const entries = content.dependsOn.flatMap((declared, index) =>
    splitDependencyEntry(declared).map((entry) => ({ entry, line: dependencyLines[index] ?? 1 })),
  );
  for (const { entry, line } of entries) {
    const matches = resolver.resolve(entry, file.location);
    const current = matches.filter((other) => !getLoadedPlan(other).isExcluded);
    // A dependency on a phase means the plans that a phase run includes.
    const numbered = current.filter(({ stem }) => stem);
    for (const other of numbered.length ? numbered : current) dependencies.add(other);
    if (!matches.length) problems.push(createUnresolvedProblem(entry, line, progress.state !== 'open'));
    else if (!current.length && progress.state === 'open') {
      const message = `The dependency "${toSingleLine(entry, 80)}" is superseded, so it is not waited for. Name the plan that replaced it.`;
      problems.push({ line, severity: 'warning', message });
    }
  }
  return { dependencies: [...dependencies], problems };
}

/** Builds the plans for `requestedFiles` and their transitive dependencies, in the order of `files`. */
export function linkPlans(files: PlanFile[], requestedFiles: PlanFile[], getLoadedPlan: PlanLoader): Plan[] {
  const resolver = new DependencyResolver(files);
  const filesByDirectory = Map.groupBy(files, ({ location }) => location.folder);
  const buildQualifiedId = ({ location }: PlanFile): string =>
    `${location.root} ${location.milestone} ${normalizeId(location.id)}`;
  const byId = Map.groupBy(
    files.filter(({ stem }) => stem),
    buildQualifiedId,
  );
  const linked = new Map<PlanFile, LinkedPlan>();
  const queue = new Set(requestedFiles.filter((file) => !getLoadedPlan(file).isExcluded));
  for (const file of queue) {
    const loaded = getLoadedPlan(file);
    const { dependencies, problems } = resolveDependencies(file, resolver, getLoadedPlan);
    for (const dependency of dependencies) queue.add(dependency);
    const peers = filesByDirectory.get(file.location.folder) ?? [];
    const leftOutOfPhase =
      !file.stem && file.location.phase !== null && peers.some((peer) => peer.stem && !getLoadedPlan(peer).isExcluded);
    const halted = loaded.progress.state === 'halted';
    const addWarning = (message: string): number => problems.push({ line: 1, severity: 'warning', message });
    if (leftOutOfPhase)
      addWarning(
        'A phase run leaves out a bare PLAN.md beside numbered plans. Give it a number, or run it by its path.',
      );
    if (halted) addWarning('Its summary says "status: halted", which blocks the plans that depend on it.');
    const { state, warning: summaryWarning } = loaded.progress;
    if (summaryWarning && !halted && !file.location.archived)
      addWarning(
        `Its summary ${summaryWarning}, yet it counts as done, and a run skips it. To run it again, delete ${file.location.summaryPath}; if it is done, give that "status: complete".`,
      );
    if (state === 'open' && !file.location.archived) {
      const duplicate =
        file.stem &&
        byId.get(buildQualifiedId(file))?.find((other) => other !== file && !getLoadedPlan(other).isExcluded);
      if (duplicate)
        addWarning(
          `${duplicate.location.path} has the same id, so ${file.location.id} may mean either. Give one of them another number.`,
        );
      problems.push(...loaded.warnings);
    }
    const { total } = loaded.content.items;
    const plan: Plan = {
      format: 'gsd',
      ...file.location,
      ...loaded.content,
      dependencies: dependencies.map(({ location }) => location.path),
      done: isDone(loaded),
      ...(isDone(loaded) && { items: { total, done: total } }),
      summaryWarning,
      leftOutOfPhase,
      problems: [...loaded.problems, ...problems],
    };
    linked.set(file, { plan, halted, dependenciesLine: loaded.dependencyLines[0] ?? 1, filesLine: loaded.filesLine });
  }
  const orderedPlans = files.flatMap((file) => linked.get(file) ?? []);
  diagnosePlans(orderedPlans);
  return orderedPlans.map(({ plan }) => plan);
}
