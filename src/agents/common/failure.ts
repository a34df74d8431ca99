import { CONFIG_FILE } from '../../config/schema';
import { toSingleLine } from '../../util/format';
import { getAgentName, getLoginRemediation } from './program';
import type { AgentOutcome } from './report';
import type { AgentConfig } from './types';

export type Failure = 'logged-out' | 'no-credit' | 'no-model' | 'limit' | 'outage' | 'other';

/** Maps `failure` to an outcome. Each agent detects failures differently, but the mapping is the same for all. */
export function buildFailureOutcome(
  agent: Pick<AgentConfig, 'kind' | 'command'>,
  failure: Failure,
  errorText: string,
): AgentOutcome {
  const [name, brief, detail] = [getAgentName(agent), toSingleLine(errorText), toSingleLine(errorText, 500)];
  const buildUnavailable = (reason: string, isFatal = true): AgentOutcome => ({
    outcome: 'unavailable',
    reason,
    isFatal,
  });
  const outcomes: Record<Failure, AgentOutcome> = {
    'logged-out': buildUnavailable(`${name} is not logged in (${brief}). ${getLoginRemediation(agent)}`),
    'no-credit': buildUnavailable(`${name} is out of credit (${brief}). Add credit to the account.`),
    'no-model': buildUnavailable(`${name} cannot use its model (${brief}). Set agent.model in ${CONFIG_FILE}.`, false),
    limit: { outcome: 'limited', reason: `${name} reached a usage limit: ${detail}` },
    outage: { outcome: 'limited', reason: `${name}'s service is overloaded or out of reach: ${detail}` },
    other: { outcome: 'failed', reason: `${name} failed: ${detail}` },
  };
  return outcomes[failure];
}

const NO_CREDIT = /quota exceeded|insufficient_quota|exceeded your current quota|out of credits|status:? 402\b/i;
const FAILURE_PATTERNS: [Failure, RegExp][] = [
  [
    'logged-out',
    /status:? 40[13]\b|not logged in|(log|sign) in again|missing environment variable|authentication (failed|required)|(invalid|incorrect) (x-)?api.key|api key (is )?(not valid|missing)/i,
  ],
  ['no-credit', new RegExp(`^(?!.*try again).*(${NO_CREDIT.source})`, 'is')],
  ['no-model', /model_not_found|model .*(does not exist|is not supported)/i],
  ['limit', /usage limit|rate.limit|status:? 429\b/i],
  ['outage', /status:? 5\d\d\b|high demand|at capacity|overloaded/i],
  ['outage', /disconnected|connection failed|error sending request|timed out/i],
];

/** For errors that come only as text. Never apply it to an agent's messages or commands. */
export function classifyErrorText(error: string): Failure {
  return FAILURE_PATTERNS.find(([, pattern]) => pattern.test(error))?.[0] ?? 'other';
}
