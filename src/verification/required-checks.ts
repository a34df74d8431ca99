// The acceptance criteria of a job.
import type { CheckEvidence, Evidence } from '../checks/verdict';
import { detectComponents } from '../config/components/detect';
import { listCheckCommands, selectAffectedComponents } from '../config/components/selection';
import type { Component } from '../config/components/types';
import type { Fingerprints } from '../planning/overlay/fingerprints';
import type { Check } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { getProjectDirectory } from '../runs/model/paths';
import { isEvidence } from '../shell/normalize/evidence';
import type { VerifyCommand } from '../shell/normalize/script';
import { dropLegacyFailures } from './validation';

export interface AcceptanceCriteria {
  /** What was asked for, and the files that it names. */
  text: string;
  files: string[];
  /** The finding kinds that the task permits. */
  allow?: string[];
  verify: VerifyCommand[];
  red: Evidence['red'];
  /** An empty change always fails, even if no file is named. */
  mustChange?: boolean;
  /** An empty change needs no evidence, since the job may only have to answer a question. */
  isChangeOptional?: boolean;
  /** Even with no `files`, an attempt that changes nothing fails, unless its agent says that the work is already done. */
  expectsChange?: boolean;
  /** Lists errors that no command would detect. */
  listErrors?: () => string[];
  /** Files to commit even where git ignores them. */
  listForcedFiles?: (fingerprints: Fingerprints) => string[];
}

export interface RequiredCheck extends Pick<CheckEvidence, 'command' | 'role' | 'canFail' | 'isExpectedFailure'> {
  base: Check | null;
}

/** The detected components, and the files that a change touches. */
interface ComponentScope {
  components: Component[];
  changedFiles: string[];
}

/** Lists the commands that check only components that the change cannot affect. */
function listUnaffectedCommands({ components, changedFiles }: ComponentScope): string[] {
  if (!changedFiles.length) return [];
  const affectedCommands = listCheckCommands(components, selectAffectedComponents(components, changedFiles));
  return listCheckCommands(components).filter((command) => !affectedCommands.includes(command));
}

/** Returns no components if the validation is configured. */
export function detectValidatedComponents(run: Run): Component[] {
  return run.spec.validation ? [] : detectComponents(getProjectDirectory(run));
}

/**
 * Lists the task's own commands, then those that earlier tasks left failing, then the project's, without duplicates.
 * Unless the validation is configured, the project's are those of the baseline and of `scope`.
 */
export function listRequiredChecks(
  run: Run,
  { verify, red }: Pick<AcceptanceCriteria, 'verify' | 'red'>,
  scope: ComponentScope = { components: [], changedFiles: [] },
): RequiredCheck[] {
  const repairing = Boolean(run.pendingMerge?.fault);
  const baseline = (repairing ? (run.pendingMerge?.baseline ?? []) : run.baseline).map(dropLegacyFailures);
  const baselineCommands = baseline.flatMap(({ command, role }) =>
    role === 'validation' || !repairing ? command : [],
  );
  // A test script that is added midway applies from the next task, or immediately if this task is the last.
  const unaffectedCommands = run.pendingMerge ? [] : listUnaffectedCommands(scope);
  const validation =
    run.spec.validation ??
    [...baselineCommands, ...(red === 'allowed' ? [] : listCheckCommands(scope.components))].filter(
      (command) => !unaffectedCommands.includes(command),
    );
  const intentionalFailures = baseline
    .filter(({ weight }) => weight === 'red-on-purpose')
    .map(({ command }) => command);
  const expectedFailures = repairing
    ? []
    : [...run.tasks.flatMap((task) => task.expectedFailures), ...intentionalFailures];
  return [...new Set([...verify.map(({ command }) => command), ...expectedFailures, ...validation])].map((command) => {
    const taskCommand = verify.find((candidate) => candidate.command === command);
    const base = intentionalFailures.includes(command)
      ? null
      : (baseline.find((result) => result.command === command) ?? null);
    return {
      command,
      role: taskCommand ? 'verify' : 'validation',
      canFail: taskCommand?.evidence ?? isEvidence(command),
      isExpectedFailure: expectedFailures.includes(command),
      base,
    };
  });
}
