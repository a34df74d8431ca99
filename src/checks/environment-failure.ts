// Recognises failures that the machine, and not the code, may have caused. A match is only a suspicion, since tests
// print these errors too: the check runner confirms it on the base tree.
import { RalphError } from '../util/errors';
import type { RetryPolicy } from '../util/retry';
import { extractErrorLine } from './failing-line';
import type { EnvironmentCause } from './types';

/** The delays between `retries` start at one second, and double. */
const CAUSES: Record<EnvironmentCause, { pattern: RegExp; description: string; retries: number }> = {
  'no-space': {
    pattern: /\b(ENOSPC|EDQUOT)\b|no space left on device|disk quota exceeded|not enough space on the disk/i,
    description: 'the disk is full',
    retries: 0,
  },
  resource: {
    pattern:
      /EADDRINUSE|address (is )?already in use|port \S+ (is|was) already (in use|allocated|used)|port is already allocated|is already used, make sure|only one usage of each socket address|AddrInUse|is being accessed by other users|database is locked|SQLITE_BUSY|too many (clients already|connections)|container name \S+ is already in use|\bEBUSY\b|being used by another process/i,
    description: 'a port, database or file that it needs is in use',
    retries: 3,
  },
  network: {
    pattern:
      /\b(ECONNRESET|ETIMEDOUT|EAI_AGAIN|ENOTFOUND|ENETUNREACH|EHOSTUNREACH|ERR_SOCKET_TIMEOUT|UnknownHostException)\b|could(n't| not) resolve host|temporary failure in name resolution|no such host|network is unreachable|connection reset by peer|TLS handshake timeout|dial tcp .*i\/o timeout|spurious network error|\b(E?50[234]) (Bad Gateway|Service Unavailable|Gateway Time-?out)/i,
    description: 'the network is unavailable',
    retries: 7,
  },
};

/** What a server prints when it cannot bind its port. Requests to that port then reach another server. */
const BIND_FAILURE =
  /listen EADDRINUSE|(bind|listen|\[Errno \d+\]|os error).*address already in use|address already in use.*(bind|os error)|port \d+ (is|was) (already )?in use|port is already allocated/i;
/** A passing test's title may quote any error. */
const PASSED_TEST_LINE = /^\s*(✔|✓|√|ok \d|# Subtest:|--- PASS|=== RUN).*$|^.*\bPASSED\b.*$/gm;

const removePassedTests = (output: string): string => output.replace(PASSED_TEST_LINE, '');

export function findEnvironmentCause(output: string): EnvironmentCause | undefined {
  const text = removePassedTests(output);
  return (Object.keys(CAUSES) as EnvironmentCause[]).find((cause) => CAUSES[cause].pattern.test(text));
}

export function getRetryPolicy(cause: EnvironmentCause, signal: AbortSignal): RetryPolicy {
  return { retries: CAUSES[cause].retries, minTimeout: 1000, signal };
}

export function createEnvironmentError(command: string, cause: EnvironmentCause, output: string): RalphError {
  const { pattern, description } = CAUSES[cause];
  const line = extractErrorLine(
    output
      .split('\n')
      .filter((candidate) => pattern.test(candidate))
      .join('\n'),
  );
  return new RalphError(
    'environment',
    `\`${command}\` cannot pass: ${description} ("${line}"). No attempt was spent; resume when that is fixed.`,
  );
}

export const hasBindFailure = (output: string): boolean => BIND_FAILURE.test(removePassedTests(output));
