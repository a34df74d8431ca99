// The `approve` and `reject` requests, for a gate.
import { listRunTree, listRunWithDescendants } from '../../run-context/context';
import { findCorrectionKey, findOpenGate } from '../../runs/model/questions';
import type { Reply } from '../../runs/policy/requests';
import { type GateAnswer, recordGateAnswer } from '../../workflows/interventions/answer-gate';
import type { Runner } from '../core/runner';
import { handleRequest } from './pipeline';

/** A group that waits for one of its members forwards the answer to it. */
export function handleGateAnswer(runner: Runner, id: string, gateAnswer: GateAnswer): Promise<Reply> {
  return handleRequest(runner, id, 'review', async (ctx) => {
    const waiting = listRunWithDescendants(ctx).filter((run) => findOpenGate(run) && run.state === 'waiting');
    const gateOwner =
      waiting.find((run) => findOpenGate(run)?.revision === gateAnswer.revision) ?? waiting[0] ?? ctx.run;
    await recordGateAnswer(runner.getContext(gateOwner.id), gateAnswer);
    runner.launchThroughGroups(gateOwner.id);
    // One answer covers every task with the same correction.
    const key = findCorrectionKey(gateOwner);
    for (const other of listRunTree(ctx).filter(
      (run) => key && run.state === 'waiting' && findCorrectionKey(run) === key,
    )) {
      runner.recorder.record(other.id, {
        type: 'gate-answered',
        approved: gateAnswer.approved,
        note: gateAnswer.note,
        by: gateAnswer.by,
      });
      runner.launchThroughGroups(other.id);
    }
  });
}
