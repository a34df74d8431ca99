// Authenticated, conditional requests to one GitHub host, with each failure mapped to one of our errors.
import type { RequestError } from '@octokit/request-error';
import { getErrorMessage } from '../util/errors';
import { toSingleLine } from '../util/format';
import {
  extractErrorMessage,
  type GhRequest,
  type GhResponse,
  type GhSettings,
  parseRateLimitMs,
  TransientError,
  RefusedRequestError,
} from './errors';
import { getDefaultHost, readSocketPath, requireGhVersion } from './gh-cli';
import { type AttemptHook, createOctokit, MAX_RETRY_COUNT, type OctokitClient } from './octokit';
import type { RateLimiter } from './rate-limiter';
import { type Repository, resolveHost } from './repository';
import { TokenCache } from './token-cache';
import { createFetch, getApiUrls } from './transport';

const REQUEST_TIMEOUT_MS = 30_000;
const MAX_CACHED_RESPONSES = 200;

export interface ApiCall<T> extends GhRequest {
  /** A write is sent once, because one that fails may still have taken effect. */
  isWrite?: boolean;
  /** Whether to store the response and revalidate it by its ETag. A 304 does not count against the rate limit. */
  isCacheable?: boolean;
  /** Throws a TransientError for an invalid body, which is then retried and not cached. */
  parseResponse(response: GhResponse): T;
}

export interface Connection {
  octokit: OctokitClient;
  sendRequest<T>(call: ApiCall<T>): Promise<T>;
}

type OctokitResponse = Awaited<ReturnType<AttemptHook>>;

/** Octokit rejects for a 304, for an error status and for a network error. Only the last has no response. */
async function receiveResponse(send: () => OctokitResponse | Promise<OctokitResponse>): Promise<OctokitResponse> {
  try {
    return await send();
  } catch (error) {
    const { response, cause } = error as RequestError;
    if (response) return response;
    if (cause instanceof Error && cause.name === 'TimeoutError')
      throw new TransientError('GitHub did not answer in time.');
    throw new TransientError(`GitHub could not be reached (${toSingleLine(getErrorMessage(error))}).`);
  }
}

export async function openConnection(
  repository: Repository,
  settings: GhSettings,
  rateLimiter: RateLimiter,
): Promise<Connection> {
  const { cwd, signal } = settings;
  const [socketPath] = await Promise.all([readSocketPath(settings), requireGhVersion(settings)]);
  const host = (await resolveHost(repository, cwd)) ?? (await getDefaultHost());
  const { restUrl, graphqlUrl } = getApiUrls(host);
  const tokenCache = new TokenCache(settings, host, rateLimiter.clock);
  const responseCache = new Map<string, OctokitResponse>();

  function cacheResponse(path: string, response: OctokitResponse): void {
    responseCache.delete(path);
    responseCache.set(path, response);
    if (responseCache.size > MAX_CACHED_RESPONSES) responseCache.delete(responseCache.keys().next().value!);
  }

  async function requireSuccess(call: GhRequest, response: GhResponse, token: string): Promise<void> {
    const { status } = response;
    const limitMs = parseRateLimitMs(response, rateLimiter.clock.now());
    if (limitMs !== null) {
      rateLimiter.blockRequests(limitMs);
      throw new TransientError(`GitHub asked us to wait (HTTP ${status}).`);
    }
    if (status >= 500 || status === 408) throw new TransientError(`GitHub answered with HTTP ${status}.`);
    if (status === 401 && (await tokenCache.reloadToken()) !== token)
      throw new TransientError('GitHub rejected a token that gh has since replaced.');
    // GraphQL reports its errors with a 200.
    if (status >= 400 || (call.path === 'graphql' && extractErrorMessage(response)))
      throw new RefusedRequestError(call, response, host);
  }

  // Octokit passes the same `options` object to every hook, so changes to it must be made in place.
  const sendAttempt: AttemptHook = async (request, options) => {
    const call = (options.request.getCall as () => ApiCall<unknown>)();
    await rateLimiter.waitForRateLimit(signal);
    const token = await tokenCache.getToken();
    const cachedResponse = call.isCacheable ? responseCache.get(call.path) : undefined;
    options.headers.authorization = `token ${token}`;
    if (cachedResponse) options.headers['if-none-match'] = cachedResponse.headers.etag;
    options.request.signal = AbortSignal.any([AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...(signal ? [signal] : [])]);
    const freshResponse = await receiveResponse(() => request(options));
    signal?.throwIfAborted();
    await requireSuccess(call, freshResponse, token);
    const response = cachedResponse && freshResponse.status === 304 ? cachedResponse : freshResponse;
    const data = call.parseResponse(response);
    if (call.isCacheable && response.headers.etag) cacheResponse(call.path, response);
    return { ...response, data: { result: data } };
  };

  const octokit = createOctokit(rateLimiter, await createFetch(restUrl, socketPath), sendAttempt);
  return {
    octokit,
    async sendRequest<T>(call: ApiCall<T>): Promise<T> {
      const { data } = await octokit.request<{ result: T }>({
        method: call.method,
        url: call.path === 'graphql' ? graphqlUrl : `${restUrl}/${call.path}`,
        data: call.body,
        request: { retries: call.isWrite ? 0 : MAX_RETRY_COUNT, getCall: () => call },
      });
      return data.result;
    },
  };
}
