// Parses an agent's claim about its work, and halts on failures that need the user.
import { readSignal } from '../agents/common/exit-signal';
import type { Claim } from '../checks/verdict';
import { openGate, type RunWriter } from '../run-context/context';
import type { Iteration } from '../runs/model/model';
import { listGateAnswers, QUESTIONS } from '../runs/model/questions';
import { formatList, toSingleLine } from '../util/format';
import { computeDigest } from '../util/text';
import { abortAssignment, type Assignment } from './agent';

/** The PRP plugin's bookkeeping commands. No check depends on them, so denying one cannot cause a failure. */
const PLUGIN_BOOKKEEPING = /PRP_DIR|prp-ralph\.state|ralph-archives|PRPs\/plans\/completed|^mkdir -p \.claude\s/;

export function parseAgentClaim({ agent }: Iteration): Claim {
  const { signal, stuckReason, expectedRed, alreadyDone, correction, finalMessage } = readSignal(agent?.message ?? '');
  return {
    failure: agent?.outcome === 'finished' ? null : agent?.reason || 'The agent failed.',
    signalledDone: signal !== null && signal !== 'STUCK',
    stuckReason: signal === 'STUCK' ? (stuckReason ?? '') : null,
    expectedRed,
    alreadyDone,
    correction,
    finalMessage,
  };
}

/** Prefixes `text` with the reason that the agent gave for its held work, if it gave one. */
export function prependAgentReason({ agent }: Pick<Iteration, 'agent'>, text: string): string {
  const { reason } = readSignal(agent?.message ?? '');
  return reason ? `The agent's reason: "${toSingleLine(reason, 500)}" ${text}` : text;
}

export function formatDenialMessages({ agent }: Iteration): string[] {
  return (agent?.denials ?? []).map(({ command }) => `Denied: ${toSingleLine(command)}`);
}

/** After a failed attempt: asks about a denial that may have caused it, and halts if the agent says it is stuck. */
export async function haltIfBlocked(
  ctx: RunWriter,
  assignment: Assignment,
  attempt: Iteration,
  reason: string,
): Promise<void> {
  const { run } = ctx;
  const askedCommands = listGateAnswers(run, 'permission').flatMap(({ question }) => question.commands);
  const denials = (attempt.agent?.denials ?? []).filter(
    ({ command }) => !askedCommands.includes(command) && !PLUGIN_BOOKKEEPING.test(command),
  );
  const commands = [...new Set(denials.map(({ command }) => command))];
  if (commands.length) {
    openGate(ctx, {
      kind: 'permission',
      revision: computeDigest(JSON.stringify([attempt.number, commands])),
      title: `The agent was not allowed: ${formatList(
        commands.map((command) => toSingleLine(command)),
        3,
      )}`,
      reason: `${reason} ${QUESTIONS.permission.answers}`,
      task: assignment.task,
      commands,
      rules: denials.flatMap(({ rules }) => rules),
    });
  }
  const { failure, stuckReason } = parseAgentClaim(attempt);
  if (!failure && stuckReason !== null) await abortAssignment(assignment, reason.replace(/[^.!?]$/, '$&.'));
}
