import { extractErrorLine } from '../../checks/failing-line';
import type { Run } from '../../runs/model/model';
import { formatRunLabel } from '../../runs/model/queries';
import { findOpenGate } from '../../runs/model/questions';
import { listAvailableActions } from '../../runs/policy/actions';
import type { BlockerRow } from '../../webview/protocol/views';
import { canEditPlan } from '../state/offers';

const STUCK_RUN_ACTIONS = ['resume', 'accept', 'skip', 'discard'] as const;

function findFailingCheck({ iterations }: Run): BlockerRow['failing'] {
  const lastJudged = iterations.findLast(({ judgement, rewound }) => judgement && !rewound);
  const check = lastJudged?.judgement?.checks.find(({ weight }) => weight === 'fail');
  return check ? { command: check.command, line: extractErrorLine(check.output) } : null;
}

/** A graph's nodes show the members' blockers. This returns the gate of the group itself. */
export function listGroupGateBlockers(run: Run | null | undefined): BlockerRow[] {
  return run && findOpenGate(run) ? listBlockers(run, []) : [];
}

/** A group is stuck when a member is. That is listed once, for the member. */
export function listBlockers(run: Run, descendants: Run[]): BlockerRow[] {
  const isStuck = ({ id, state }: Run): boolean =>
    state === 'stuck' && !descendants.some((candidate) => candidate.parent === id && candidate.state === 'stuck');
  const isBlocked = (candidate: Run): boolean =>
    findOpenGate(candidate) !== null || isStuck(candidate) || (candidate === run && run.state === 'interrupted');
  return [run, ...descendants].filter(isBlocked).map((candidate) => {
    const gate = findOpenGate(candidate);
    const summary = gate?.title ?? (isStuck(candidate) ? 'Stuck' : 'Interrupted');
    const failing = isStuck(candidate) ? findFailingCheck(candidate) : null;
    const denial = candidate === run && run.notices.find(({ grant, text }) => grant && run.reason.includes(text));
    return {
      runId: candidate.id,
      isPanelRun: candidate === run,
      isGate: gate !== null,
      title: candidate === run ? summary : `${formatRunLabel(candidate)}: ${summary}`,
      failing,
      ...(denial && { denial: denial.text }),
      stuckActions: isStuck(candidate)
        ? [
            ...STUCK_RUN_ACTIONS.filter((action) => listAvailableActions(candidate).includes(action)),
            ...(canEditPlan(candidate) ? (['editPlan'] as const) : []),
          ]
        : [],
      reason: gate?.reason ?? candidate.reason.replace(` It printed: "${failing?.line}".`, ''),
    };
  });
}
