// Detects problems that involve more than one plan.
import { formatList } from '../../../util/format';
import { findDependencyCycle, mapDependants, sortByDependencies } from '../../model/graph';
import { listSharedFiles } from '../../model/phases';
import type { Plan } from '../../model/types';

export interface LinkedPlan {
  plan: Plan;
  halted: boolean;
  dependenciesLine: number;
  filesLine: number;
}

function reportCycles(openPlans: LinkedPlan[]): void {
  const ordered = new Set(sortByDependencies(openPlans.map(({ plan }) => plan)));
  const unorderedPlans = openPlans.filter(({ plan }) => !ordered.has(plan));
  const byPath = new Map(unorderedPlans.map(({ plan }) => [plan.path, plan]));
  for (const { plan, dependenciesLine: line } of unorderedPlans) {
    const ids = findDependencyCycle(plan, byPath)?.map(({ id }) => id);
    if (!ids) continue;
    const shown = ids.length > 10 ? [...ids.slice(0, 8), '…', plan.id] : ids;
    const message = `The dependencies form a cycle: ${shown.join(' → ')}. Remove one of them from depends_on.`;
    plan.problems.push({ line, severity: 'error', message });
  }
}

function reportHalts(linked: LinkedPlan[]): void {
  const dependants = mapDependants(linked.map(({ plan }) => plan));
  const causes = new Map(linked.filter(({ halted }) => halted).map(({ plan }) => [plan, plan]));
  for (const [plan, cause] of causes) {
    for (const dependant of dependants.get(plan.path) ?? []) if (!causes.has(dependant)) causes.set(dependant, cause);
  }
  for (const { plan, dependenciesLine: line } of linked) {
    const cause = causes.get(plan);
    if (!cause || plan.done) continue;
    const message = `It depends on plan ${cause.id}, which halted. Resolve what ${cause.summaryPath} reports, then set its status to complete.`;
    plan.problems.push({ line, severity: 'error', message });
  }
}

/** Sets of plans are bitmasks, to avoid pairwise comparison in a phase with a thousand plans. */
function reportSharedFiles(peers: LinkedPlan[]): void {
  const order = sortByDependencies(peers.map(({ plan }) => plan));
  const bits = new Map(order.map((plan, index) => [plan.path, 1n << BigInt(index)]));
  const dependants = mapDependants(order);
  const computeReachability = (plans: Plan[], neighbours: (plan: Plan) => string[]): Map<string, bigint> => {
    const reached = new Map(bits);
    for (const plan of plans) {
      reached.set(
        plan.path,
        [plan.path, ...neighbours(plan)].reduce((mask, path) => mask | (reached.get(path) ?? 0n), 0n),
      );
    }
    return reached;
  };
  const before = computeReachability(order, (plan) => plan.dependencies);
  const after = computeReachability(order.toReversed(), (plan) =>
    (dependants.get(plan.path) ?? []).map(({ path }) => path),
  );
  const owners = new Map<string, bigint>();
  for (const { path, files } of order) {
    for (const file of files) owners.set(file, (owners.get(file) ?? 0n) | (bits.get(path) ?? 0n));
  }

  for (const { plan, filesLine: line } of peers.filter(({ plan }) => bits.has(plan.path))) {
    const overlappingPlans = plan.files.reduce((mask, file) => mask | (owners.get(file) ?? 0n), 0n);
    const unordered = overlappingPlans & ~((before.get(plan.path) ?? 0n) | (after.get(plan.path) ?? 0n));
    const other = unordered ? order[(unordered & -unordered).toString(2).length - 1] : undefined;
    if (!other) continue;
    const message = `Plan ${other.id} also lists ${formatList(listSharedFiles(plan, other), 3)}, and neither depends on the other, so they will not run together. To set their order, add one to the other's depends_on.`;
    plan.problems.push({ line, severity: 'warning', message });
  }
}

function reportUnverifiable({ tasks, problems }: Plan): void {
  for (const { human, ticked, verify, line } of tasks) {
    if (human || ticked || verify.some(({ evidence }) => evidence)) continue;
    const message = verify.length
      ? 'The exit code of this task\'s verify command does not tell right from wrong, so it proves nothing. Remove a closing "|| true" or "echo", test what a command such as "find" prints, and put "!" before a search that should find nothing.'
      : "No command verifies this task, so only the project's validation can. Add <verify><automated>a command</automated></verify>.";
    problems.push({ line, severity: 'info', message });
  }
}

/** Adds to each plan's problems, and sorts them by line. */
export function diagnosePlans(linked: LinkedPlan[]): void {
  const openPlans = linked.filter(({ plan }) => !plan.done);
  reportCycles(openPlans);
  reportHalts(linked);
  const runnable = openPlans.filter(({ plan }) => !plan.archived && !plan.leftOutOfPhase);
  for (const peers of Map.groupBy(runnable, ({ plan }) => plan.folder).values()) reportSharedFiles(peers);
  for (const { plan } of openPlans) if (!plan.archived) reportUnverifiable(plan);
  for (const { plan } of linked) plan.problems.sort((a, b) => a.line - b.line);
}
