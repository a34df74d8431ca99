// What the journal says about single lines of a run's work.
import type { ChangeRequest } from '../../runs/model/change-requests';
import type { Iteration, Run } from '../../runs/model/model';

export interface Annotation {
  /** Relative to the project directory. */
  path: string;
  /** One-based, in the file as `commit` has it. */
  line: number;
  commit: string;
  comments: { author: string; body: string; label?: string; mutantId?: string }[];
}

export function listRepairAttempts(run: Run, { number }: ChangeRequest): Iteration[] {
  return run.iterations.filter(({ job }) => job === `changes-${number}`);
}

function listSubmittedComments(run: Run): Annotation[] {
  return run.changeRequests.flatMap((request) => {
    const commit = listRepairAttempts(run, request)[0]?.from ?? run.head;
    return request.comments.map(({ path, line, body }, index) => {
      const reply = request.result?.replies[index];
      const comment = { author: 'You', body, label: request.result ? undefined : 'Submitted' };
      return { path, line, commit, comments: reply ? [comment, { author: 'Agent', body: reply }] : [comment] };
    });
  });
}

function listSurvivingMutants({ mutation }: Run): Annotation[] {
  if (!mutation) return [];
  return mutation.survived.map(({ id, path, line, change }) => ({
    path,
    line,
    commit: mutation.commit,
    comments: [{ author: 'Surviving mutant', body: `No test fails after this change: ${change}`, mutantId: id }],
  }));
}

/** Lists the surviving mutants of `runs`, and their submitted comments with the replies. */
export function listAnnotations(runs: Run[]): Annotation[] {
  return runs.flatMap((run) => [...listSurvivingMutants(run), ...listSubmittedComments(run)]);
}
