// Runs `notify.command` when a run ends, or first needs the user.
import { runProcess } from '../process/run';
import { listRunTree, recordNotice, type RunContext, type RunWriter } from '../run-context/context';
import type { RunState } from '../runs/model/events';
import type { Run } from '../runs/model/model';
import { formatRunLabel, isFinished, isInReview } from '../runs/model/queries';
import { getOriginDirectory } from '../runs/model/paths';
import { findOpenGate } from '../runs/model/questions';
import { findRootRun, isGroup } from '../runs/model/tree';
import { buildReviewReport } from '../runs/report/review-report';
import { toSingleLine } from '../util/format';

const TIMEOUT_MS = 60_000;
const EVENTS: Partial<Record<RunState, string>> = { waiting: 'waiting', stuck: 'stuck', done: 'done', merged: 'done' };

export class Notifier {
  /** The number of commands that have not ended. The runner waits for them. */
  pendingCount = 0;
  /** The roots that have notified the user since they last halted. */
  private readonly notifiedRootIds = new Set<string>();

  constructor(private readonly onEnd: () => void) {}

  /** `before` is the run's state when it was launched. */
  handleHalt(ctx: RunContext, before: Run): void {
    const { run, services } = ctx;
    const event = EVENTS[run.state];
    const root = findRootRun(run, services.getRun);
    if (run === root) this.notifiedRootIds.delete(root.id);
    const needsUser = run.state === 'stuck' || findOpenGate(run) !== null;
    // A merge, or an answer to an item, is the user's own action and needs no notification.
    const shouldNotify = needsUser || !(isFinished(before) || isInReview(before));
    // If no other run is executing, the root is about to halt and send the notification itself.
    const hasExecutingMembers = listRunTree(ctx).some((member) => !isGroup(member) && services.isExecuting(member.id));
    const isFirstNeed = needsUser && hasExecutingMembers && !this.notifiedRootIds.has(root.id);
    const command = event && (run === root ? shouldNotify : isFirstNeed) && ctx.config.notify.command;
    if (!command) return;
    if (run !== root) this.notifiedRootIds.add(root.id);
    const message =
      run === root && isGroup(run)
        ? `${buildReviewReport(run, services.findRun).sentence}\n${run.reason}`
        : `${formatRunLabel(run)}: ${run.reason}`;
    void this.send(services.getContext(root.id), command, { event, run: root.id, title: root.title, message });
  }

  private async send(ctx: RunWriter, argv: string[], notification: object): Promise<void> {
    this.pendingCount++;
    try {
      const input = `${JSON.stringify(notification)}\n`;
      const { exitCode, ending, output } = await runProcess({
        argv,
        cwd: getOriginDirectory(ctx.run.origin),
        input,
        timeoutMs: TIMEOUT_MS,
      });
      if (exitCode !== 0)
        recordNotice(
          ctx,
          `notify.command failed (${exitCode === null ? ending : `exit code ${exitCode}`}): ${toSingleLine(output)}`,
        );
    } catch (error) {
      console.error(error);
    }
    this.pendingCount--;
    this.onEnd();
  }
}
