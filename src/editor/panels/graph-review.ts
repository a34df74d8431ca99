import type { RunSummary } from '../../runs/model/model';
import type { GraphView } from '../../webview/protocol/views';
import { countOpenItems, type ProjectState } from '../state/project-state';

/** Summarizes what the review of a graph's run has for the user. Null if the run has not started. */
export function summarizeReview(project: Pick<ProjectState, 'runs'>, run: RunSummary | undefined): GraphView['review'] {
  if (!run || run.state === 'ready') return null;
  const checks = run.pullStatus?.state === 'open' ? run.pullStatus.checks : [];
  return {
    openItemCount: countOpenItems(project, run),
    failingChecks: checks.flatMap(({ name, state }) => (state === 'failed' ? name : [])),
  };
}
