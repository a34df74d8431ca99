// Tries the verify commands of an agent's plans, so that one that no work could make pass costs no task attempt.
import { findMissingProgramCause } from '../checks/preflight';
import { listRejectableOptions, removeRejectedOption } from '../checks/rejected-option';
import { resolveTree } from '../git/objects';
import { listRunTree, type RunWriter } from '../run-context/context';
import { createExecutor } from '../run-context/executor';
import { getProjectDirectory } from '../runs/model/paths';
import { hasExternalEffects } from '../shell/external-effects';
import { CheckRunner } from './check-runner';
import { readPackageScripts, relocateRunCommand } from './checks';
import { findOptionRejection } from './result-cache';

/**
 * Describes each of `commands` whose program is missing or rejects an option. They are executed only if `mayExecute`,
 * since plans that go to a gate are not approved yet.
 */
export async function tryPlannedCommands(ctx: RunWriter, commands: string[], mayExecute: boolean): Promise<string[]> {
  const { run } = ctx;
  const relocated = [...new Set(commands)].map((command) => relocateRunCommand(run, command));
  const cause = await findMissingProgramCause(relocated, getProjectDirectory(run), createExecutor(ctx), 'verify');
  if (cause || !mayExecute) return cause ? [cause] : [];
  const scripts = readPackageScripts(ctx);
  const passedCommands = listRunTree(ctx).flatMap(({ checked }) =>
    checked.flatMap(({ command, outcome }) => (outcome === 'passed' ? command : [])),
  );
  const acceptedOptions = new Set([...new Set(passedCommands)].flatMap(listRejectableOptions));
  // Running any other command could not show a rejected option, and may cost a whole test run.
  const hasUntriedOption = (command: string): boolean =>
    listRejectableOptions(command).some((option) => !acceptedOptions.has(option));
  const tree = await resolveTree(run.worktree, run.head);
  const errors: string[] = [];
  for (const command of new Set(commands)) {
    if (!hasUntriedOption(command) || hasExternalEffects(command, scripts)) continue;
    const options = { reusesFailures: true, shouldConfirm: () => false };
    if (!findOptionRejection(ctx, command)) await new CheckRunner(ctx).run(tree, [command], options);
    const removal = removeRejectedOption(command, findOptionRejection(ctx, command)?.output ?? '');
    if (removal) errors.push(`The verify command \`${command}\` cannot pass: ${removal.why}.`);
  }
  return errors;
}
