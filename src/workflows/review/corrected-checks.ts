// Applies review answers to tasks that depend on a corrected verify command.
import { buildUnverifiedItem, raiseItem } from '../../jobs/raise-review-items';
import { relocateCommand } from '../../plans/parsing/author-root';
import { formatCodeBlock } from '../../prompts/markdown';
import type { RunContext, RunReader } from '../../run-context/context';
import { checkOutRunBranch } from '../../run-context/group';
import type { Check, QuestionSpec } from '../../runs/model/events';
import type { Run, TaskProgress } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { listRunsOnBranch, type ReviewItem } from '../../runs/model/review-items';
import { findCorrectionStatus } from '../../verification/corrections';
import { isGreen } from '../../verification/proof';
import { runValidation } from '../../verification/validation';

const relocateToWorktree = (ctx: RunReader, member: Run, command: string): string =>
  relocateCommand(command, member.spec.authorRoots, getProjectDirectory(ctx.run));

/** Returns the command that must pass for `task`, or null until the user has decided on its correction. */
function findDecidedCommand(ctx: RunReader, member: Run, task: TaskProgress | undefined): string | null {
  const { correction } = task ?? {};
  const status = correction && findCorrectionStatus(ctx, correction.key);
  if (!correction || !status || status === 'open') return null;
  return relocateToWorktree(ctx, member, status === 'approved' ? correction.proposed : correction.original);
}

/**
 * Lists the commands that an item's repair must make pass. Reporting an issue on a correction rejects it for all tasks
 * that share it.
 */
export function listRequiredCommands(ctx: RunReader, { item, owner }: ReviewItem<Run>): string[] {
  if (item.kind !== 'check') {
    const command = item.kind === 'unverified' && findDecidedCommand(ctx, owner, owner.tasks[item.task ?? -1]);
    return command ? [command] : [];
  }
  const originals = listRunsOnBranch(ctx.run, ctx.services.getRun).flatMap((member) =>
    member.iterations.flatMap(({ commit, rewound, judgement }) =>
      commit && !rewound && judgement?.correction?.key === item.correction.key
        ? relocateToWorktree(ctx, member, judgement.correction.original)
        : [],
    ),
  );
  return [...new Set(originals)];
}

/** Builds the follow-up question about a correction, if a repair's checks show that it is not needed. */
export function buildPostRepairQuestion(
  { item }: ReviewItem,
  requiredCommands: string[],
  checks: Check[],
): QuestionSpec | undefined {
  const isMet = (command: string): boolean => {
    const result = checks.find((check) => check.command === command);
    return result !== undefined && isGreen(result);
  };
  if (item.kind !== 'check' || !requiredCommands.length || !requiredCommands.every(isMet)) return undefined;
  return {
    kind: 'human-check',
    revision: item.revision,
    title: "The repair that made the plan's command pass",
    reason: 'The correction stays refused, whatever you answer.',
    sections: [{ title: 'The check, which passes now', body: formatCodeBlock(requiredCommands.join('\n'), 'bash') }],
  };
}

/**
 * A task is verified once the command that the user chose passes on the newest work. If it fails, a review item is
 * raised.
 */
export async function resolveCorrections(ctx: RunContext): Promise<void> {
  for (const member of listRunsOnBranch(ctx.run, ctx.services.getRun)) {
    for (const [index, task] of member.tasks.entries()) {
      const command = findDecidedCommand(ctx, member, task);
      if (!command || !task.correction || task.state !== 'unverified') continue;
      const isApproved = findCorrectionStatus(ctx, task.correction.key) === 'approved';
      await checkOutRunBranch(ctx);
      const [result] = await runValidation(ctx, [command]);
      const owner = ctx.services.getContext(member.id);
      if (result && isGreen(result)) {
        owner.record({ type: isApproved ? 'corrected' : 'correction-dropped', task: index });
        continue;
      }
      const item = buildUnverifiedItem(member, task, index);
      raiseItem(owner, {
        ...item,
        revision: `${item.revision}-${isApproved ? 'corrected' : 'original'}`,
        reason: `The ${isApproved ? 'corrected' : "plan's"} command, \`${command}\`, does not pass (${result?.detail}).`,
      });
    }
  }
}
