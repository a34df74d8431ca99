// Configures Octokit and its plugins. gh supplies only the token and connection settings,
// so a request starts no process.
import type { Octokit } from '@octokit/core';
import type { PaginateInterface } from '@octokit/plugin-paginate-rest';
import { TransientError } from './errors';
import { loadLibraries } from './load-libraries';
import type { RateLimiter } from './rate-limiter';

export const MAX_RETRY_COUNT = 3;

export type OctokitClient = Octokit & { paginate: PaginateInterface };

/** Runs once for each attempt, inside the throttling queue. If it throws a TransientError, the request is retried. */
export type AttemptHook = Parameters<typeof Octokit.prototype.hook.wrap<'request'>>[1];

const ignoreLog = (): void => undefined;

/** The plugin's own wait cannot be aborted, delays only one request and keeps the process alive, so `RateLimiter` waits instead. */
const declineRetry = (): boolean => false;

export function createOctokit(rateLimiter: RateLimiter, fetch: unknown, sendAttempt: AttemptHook): OctokitClient {
  const { Octokit, paginateRest, RequestError, retry, throttling } = loadLibraries();

  const wrapAttempts = (octokit: Octokit): void =>
    octokit.hook.wrap('request', async (request, options) => {
      try {
        return await sendAttempt(request, options);
      } catch (error) {
        if (!(error instanceof TransientError)) throw error;
        // The retry plugin retries only a RequestError.
        throw Object.assign(new RequestError(error.message, 500, { request: options }), { cause: error });
      }
    });
  const unwrapErrors = (octokit: Octokit): void =>
    octokit.hook.error('request', (error) => {
      throw error instanceof RequestError ? error.cause : error;
    });

  // Each plugin wraps those before it.
  const Client = Octokit.plugin(wrapAttempts, throttling, retry, unwrapErrors, paginateRest);
  return new Client({
    userAgent: 'ralph-worktrees',
    // Deprecation warnings would go to the CLI's stderr.
    request: { fetch, log: { warn: ignoreLog } },
    retry: { retries: MAX_RETRY_COUNT, retryAfterBaseValue: rateLimiter.delays.retryBaseMs },
    throttle: { ...rateLimiter.getThrottleGroups(), onRateLimit: declineRetry, onSecondaryRateLimit: declineRetry },
  });
}
