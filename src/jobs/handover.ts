// What an agent learns about the work before its own: the previous agent's final message, and the changed files.
import { isPlanning } from '../plans/formats/registry';
import { formatBulletList, formatCodeBlock, formatInlineCode } from '../prompts/markdown';
import { listRunTree, listRunWithDescendants, type RunReader } from '../run-context/context';
import { loadRunTemplates } from '../run-context/locations';
import type { Iteration } from '../runs/model/model';
import { getWorkRange, listAcceptedIterations } from '../runs/model/queries';
import { listDeviations, listResolvedDeviationIds } from '../runs/report/deviations';
import { formatList, truncateStart } from '../util/format';
import { parseAgentClaim } from './agent-report';

const MAX_MESSAGE_LENGTH = 3000;
const MAX_LISTED_FILES = 50;

/** Renders the final message of the agent of `iteration`, if it left one. */
export function renderFinalMessage({ run }: RunReader, iteration: Iteration | undefined): string {
  const message = iteration ? parseAgentClaim(iteration).finalMessage : '';
  return loadRunTemplates(run).renderPart('previous-message', message, {
    MESSAGE: formatCodeBlock(truncateStart(message, MAX_MESSAGE_LENGTH), 'text'),
  });
}

export function renderHandover(ctx: RunReader): string {
  const iterations = listRunWithDescendants(ctx)
    .filter(({ id, integrated }) => id === ctx.run.id || integrated)
    .flatMap(listAcceptedIterations)
    .filter(({ stage }) => stage === 'task' || stage === 'repair')
    .sort((left, right) => left.startedAt.localeCompare(right.startedAt));
  const files = [...new Set(iterations.flatMap(({ judgement }) => judgement?.files ?? []))].filter(
    (file) => !isPlanning(file),
  );
  const { from, to } = getWorkRange(ctx.run);
  return loadRunTemplates(ctx.run).renderPart('handover', iterations.length, {
    DIFF_RANGE: `${from.slice(0, 12)}..${to.slice(0, 12)}`,
    FILES: formatList(files.map(formatInlineCode), MAX_LISTED_FILES) || 'none',
    PREVIOUS_MESSAGE: renderFinalMessage(ctx, iterations.at(-1)),
  });
}

export function renderOpenDeviations(ctx: RunReader): string {
  const resolvedIds = listResolvedDeviationIds(listRunTree(ctx));
  const deviations = listRunWithDescendants(ctx)
    .flatMap((run) => listDeviations(run, resolvedIds))
    .filter(({ isResolved }) => !isResolved);
  return loadRunTemplates(ctx.run).renderPart('deviations', deviations.length, {
    DEVIATIONS: formatBulletList(deviations.map(({ id, text }) => `${id}: ${text}`)),
  });
}
