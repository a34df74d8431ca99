// The gate at which a draft pull request waits for approval.
import { readCommittedArtifact } from '../../planning/committed-artifacts';
import type { RunReader } from '../../run-context/context';
import type { QuestionSpec } from '../../runs/model/events';
import { QUESTIONS } from '../../runs/model/questions';

export async function buildPullRequestGate({ run }: RunReader): Promise<QuestionSpec> {
  const review = run.kind === 'prp' ? await readCommittedArtifact(run, 'review') : null;
  return {
    kind: 'pr',
    revision: run.head.slice(0, 12),
    title: `Pull request #${run.pullRequest?.number} awaits approval`,
    reason: QUESTIONS.pr.answers,
    document: review ? { path: review.path, text: review.text } : undefined,
    diff: { from: run.base, to: run.head },
    url: run.pullRequest?.url,
  };
}
