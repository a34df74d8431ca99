// The `note` request: text for the next agent.
import type { Run } from '../../runs/model/model';
import { isAccepted, isFinished } from '../../runs/model/queries';
import { isGroup, listDescendantRuns } from '../../runs/model/tree';
import type { Reply, RequestOf } from '../../runs/policy/requests';
import type { Runner } from '../core/runner';
import { requireAllowed } from './pipeline';

/** Lists the runs whose agents receive a note that is sent to `run`. */
export function listNoteRecipients(runner: Runner, run: Run): Run[] {
  const open = listDescendantRuns(run, runner.getRun).filter((descendant) => !isFinished(descendant));
  // A phase with no open plan is being planned or verified, and forwards the note to its future plans.
  return [open.filter((descendant) => !isGroup(descendant)), open].find(({ length }) => length) ?? [run];
}

export async function addNote(runner: Runner, { run: id, text }: RequestOf<'note'>): Promise<Reply> {
  // Takes no lock, so that a note never waits for a long request such as a set-up.
  await requireAllowed(runner.getContext(id), 'note');
  const run = runner.getRun(id);
  for (const recipient of listNoteRecipients(runner, run))
    runner.recorder.record(recipient.id, { type: 'steered', text });
  const isOnLastTask = run.tasks.length > 0 && run.tasks.every((task) => isAccepted(task) || task.state === 'running');
  const caveat = isOnLastTask ? ' The last task is under way, so there may be none; the run will say so.' : '';
  return { runs: [id], messages: [`The next agent will get your note.${caveat}`] };
}
