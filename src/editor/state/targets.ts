// Infers the target of a command that was given none.
import type { RunSummary } from '../../runs/model/model';
import { formatRunState, formatRunTitle } from './labels';
import { type CommandTarget, listLocalRuns, type ProjectState } from './project-state';

/** The context in which a command was invoked. */
export interface CommandContext {
  /** A menu that should have passed its row passed none, as happens while a tree is rebuilt. */
  isRowMissing: boolean;
  /** The target of the active editor or panel. */
  activeTarget?: CommandTarget;
}

export function toRunTarget({ root }: ProjectState, run: RunSummary): CommandTarget {
  return { root, runId: run.id, planPath: run.plan?.path, phaseFolder: run.phase?.folder };
}

function matchesTarget(reference: CommandTarget, target: CommandTarget): boolean {
  const keys = ['runId', 'planPath', 'phaseFolder'] as const;
  return (
    reference.root === target.root && keys.some((key) => target[key] !== undefined && target[key] === reference[key])
  );
}

/**
 * In a worktree's window, that worktree's run; otherwise the only choice, unless `activeTarget` refers to something
 * else.
 */
export function inferChoice<Choice extends { target: CommandTarget }>(
  choices: Choice[],
  projects: ProjectState[],
  { isRowMissing, activeTarget }: CommandContext,
): Choice | undefined {
  const localTargets = listLocalRuns(projects).map(({ project, run }) => toRunTarget(project, run));
  const isLocal = ({ target }: Choice): boolean => localTargets.some((reference) => matchesTarget(reference, target));
  const [first, second] = choices.filter(
    (choice) => isLocal(choice) || !localTargets.some(({ root }) => root === choice.target.root),
  );
  if (isRowMissing || !first || second) return undefined;
  return (localTargets.length ? isLocal(first) : !activeTarget || matchesTarget(activeTarget, first.target))
    ? first
    : undefined;
}

/** Appends to `question` the reason why this window's run is not among `choices`. */
export function formatChoicePrompt(
  question: string,
  choices: { target: CommandTarget }[],
  projects: ProjectState[],
): string {
  const reasons = listLocalRuns(projects).flatMap(({ project, run }) => {
    if (choices.some(({ target }) => matchesTarget(toRunTarget(project, run), target))) return [];
    return `This does not apply to ${formatRunTitle(run)} (${formatRunState(project, run)}).`;
  });
  return [question, ...reasons].join(' ');
}

/** The location of the first error in a `bad-plan` message, whose lines read `<path>:<line>: <text>`. */
export function findPlanErrorLocation(message: string): { planPath: string; line: number } | null {
  const [, planPath, line] = /^(.+?\.md):(\d+): /m.exec(message) ?? [];
  return planPath ? { planPath, line: Number(line) } : null;
}
