// The `pause` and `stop` requests. They are never refused, so they skip `decideRequest`.
import { listRunWithDescendants } from '../../run-context/context';
import { Halt } from '../../run-context/halt';
import type { Run } from '../../runs/model/model';
import { wasStuck } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import type { Reply } from '../../runs/policy/requests';
import { PAUSED, type Runner, STOPPED } from '../core/runner';
import { updateGroup } from './pipeline';

/** Stop replaces a run's reason and closes its gate, so the new reason repeats the cause of the earlier halt. */
function describeHaltCause(run: Run): string {
  const gate = findOpenGate(run);
  if (gate) return ` It was at a gate: ${gate.title}`;
  return run.state === 'stuck' ? ` It was stuck: ${run.reason}` : '';
}

export async function interruptRunTree(runner: Runner, requestType: 'pause' | 'stop', id: string): Promise<Reply> {
  const ctx = runner.getContext(id);
  const [state, reason] = requestType === 'stop' ? (['stopped', STOPPED] as const) : (['paused', PAUSED] as const);
  const listMemberIds = (): string[] => listRunWithDescendants(ctx).map((member) => member.id);
  const interruptAll = (): Promise<unknown> =>
    Promise.all(
      listMemberIds().map((member) =>
        runner.interrupt(member, requestType === 'stop' ? new Halt(state, reason) : 'pause'),
      ),
    );
  const affected = ['queued', 'interrupted', ...(requestType === 'stop' ? ['waiting', 'paused', 'stuck'] : [])];
  const root = runner.getRootId(id);
  // First without waiting for the lock, since the request that holds it may be the set-up that is to be stopped.
  await interruptAll();
  await runner.runExclusive(`run ${root}`, async () => {
    if (!runner.recorder.store.findSummary(id)) return;
    await runner.ensureConfig(ctx);
    await interruptAll();
    for (const member of listMemberIds().map((memberId) => runner.getContext(memberId))) {
      if (!affected.includes(member.run.state)) continue;
      // A run that was stuck still gets fresh attempts when it is resumed.
      const code = wasStuck(member.run) ? 'was-stuck' : undefined;
      member.record({ type: 'state', state, reason: reason + describeHaltCause(member.run), code });
    }
    updateGroup(runner, ctx.run);
  });
  return { runs: [id], messages: [] };
}
