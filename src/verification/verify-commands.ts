import type { RunReader } from '../run-context/context';
import type { VerifyCommand } from '../shell/normalize/script';
import { listActiveCorrections } from './corrections';

/**
 * Lists a task's verify commands, with approved corrections replacing their originals. All code that runs them gets
 * them here.
 */
export function listVerifyCommands(ctx: RunReader, index: number): VerifyCommand[] {
  const corrections = listActiveCorrections(ctx);
  const pendingOriginal = ctx.run.tasks[index]?.correction?.original;
  return (ctx.run.spec.tasks[index]?.verify ?? []).flatMap((verifyCommand) => {
    // Neither the original nor the correction has passed with the user's approval.
    if (verifyCommand.command === pendingOriginal) return [];
    const approved = corrections.find(
      (correction) => correction.approved && correction.original === verifyCommand.command,
    );
    return approved ? { ...verifyCommand, command: approved.proposed } : verifyCommand;
  });
}
