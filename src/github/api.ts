import { addAbortListener } from 'node:events';
import pRetry from 'p-retry';
import * as z from 'zod';
import { RalphError } from '../util/errors';
import { type ApiCall, type Connection, openConnection } from './connection';
import { type GhResponse, type GhSettings, TransientError } from './errors';
import { MAX_RETRY_COUNT } from './octokit';
import type { RateLimiter } from './rate-limiter';
import type { Repository } from './repository';

const PAGE_SIZE = 100;

/** GitHub's API with retries, conditional requests and pages. */
export class GitHubApi {
  private connection: Promise<Connection> | undefined;

  constructor(
    private readonly repository: Repository,
    private readonly settings: GhSettings,
    private readonly rateLimiter: RateLimiter,
  ) {}

  get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    const parseResponse = (response: GhResponse): T => validateResponse(response, schema);
    return this.sendRead({ method: 'GET', path, isCacheable: true, parseResponse });
  }

  getText(path: string): Promise<string> {
    const parseResponse = ({ data }: GhResponse): string => {
      if (data instanceof ArrayBuffer) return new TextDecoder().decode(data);
      return typeof data === 'string' ? data : JSON.stringify(data);
    };
    return this.sendRead({ method: 'GET', path, parseResponse });
  }

  /** A GraphQL query, which is a POST that changes nothing. */
  query<T>(query: string, variables: object, schema: z.ZodType<T>): Promise<T> {
    const parseResponse = (response: GhResponse): T => validateResponse(response, z.object({ data: schema })).data;
    return this.sendRead({ method: 'POST', path: 'graphql', body: { query, variables }, parseResponse });
  }

  /** Fetches every page of a list. Some lists are nested in an object, under `listKey`. */
  list<T>(path: string, filter: Record<string, string>, schema: z.ZodType<T>, listKey?: string): Promise<T[]> {
    const pageSchema = z.preprocess(
      (json) => (listKey ? (json as Record<string, unknown> | null)?.[listKey] : json),
      z.array(schema),
    );
    const buildPageUrl = (pageNumber: number): string =>
      `/${path}?${new URLSearchParams({ ...filter, per_page: `${PAGE_SIZE}`, page: `${pageNumber}` }).toString()}`;
    let pageCount = 0;
    const parseResponse = (response: GhResponse): { data: T[]; headers: { link: string } } => {
      const data = validateResponse(response, pageSchema);
      // A full page stays "not modified" when a page is added after it, so its old links prove nothing.
      const fallbackLink = data.length === PAGE_SIZE ? `<${buildPageUrl(pageCount + 1)}>; rel="next"` : '';
      return { data, headers: { link: `${response.headers.link ?? ''}, ${fallbackLink}` } };
    };
    return this.convertErrors(async () => {
      const connection = await this.getConnection();
      const { paginate, request } = connection.octokit;
      const requestPage = ({ url }: { url: string }): Promise<unknown> => {
        pageCount++;
        // Only the query of a link is used, so that no link can send the token to another host.
        const pagePath = `${path}${url.replace(/^[^?]*/, '')}`;
        return connection.sendRequest({ method: 'GET', path: pagePath, isCacheable: true, parseResponse });
      };
      const route = Object.assign(requestPage, { endpoint: request.endpoint.defaults({ url: buildPageUrl(1) }) });
      return paginate(route as unknown as typeof request) as Promise<T[]>;
    });
  }

  /**
   * Makes one attempt, since a failed write may have taken effect. Call it within `retry`, after checking for its
   * effect.
   */
  async write<T>(method: 'POST' | 'PATCH', path: string, body: object, schema: z.ZodType<T>): Promise<T> {
    const parseResponse = (response: GhResponse): T => validateResponse(response, schema);
    return (await this.getConnection()).sendRequest({ method, path, body, isWrite: true, parseResponse });
  }

  /** Repeats the whole of `attempt`, which checks for a write's effect and then writes. Octokit would repeat only the write. */
  retry<T>(attempt: () => Promise<T>): Promise<T> {
    return this.convertErrors(() =>
      pRetry(attempt, {
        retries: MAX_RETRY_COUNT,
        minTimeout: 2 * this.rateLimiter.delays.retryBaseMs,
        shouldRetry: ({ error }) => error instanceof TransientError,
        signal: this.settings.signal,
      }),
    );
  }

  private sendRead<T>(call: ApiCall<T>): Promise<T> {
    return this.convertErrors(async () => (await this.getConnection()).sendRequest(call));
  }

  /** A failure is not cached, so that a runner recovers once gh is upgraded. */
  private getConnection(): Promise<Connection> {
    return (this.connection ??= openConnection(this.repository, this.settings, this.rateLimiter).catch(
      (error: unknown) => {
        this.connection = undefined;
        throw error;
      },
    ));
  }

  /** Rejects as soon as the signal aborts, which Octokit's queues and retry delays ignore. */
  private async convertErrors<T>(operation: () => Promise<T>): Promise<T> {
    const { signal } = this.settings;
    let abortListener: Disposable | undefined;
    try {
      return await new Promise<T>((resolve, reject) => {
        abortListener = signal && addAbortListener(signal, reject);
        operation().then(resolve, reject);
      });
    } catch (error) {
      if (signal?.aborted) throw new RalphError('tracker-unavailable', 'The call to GitHub was stopped.');
      // Rethrown as a plain `RalphError`, so that an outer `retry` does not start the retries again.
      throw error instanceof TransientError ? new RalphError(error.code, error.message) : error;
    } finally {
      abortListener?.[Symbol.dispose]();
    }
  }
}

function validateResponse<T>(response: GhResponse, schema: z.ZodType<T>): T {
  const result = schema.safeParse(response.data);
  if (!result.success) throw new TransientError("GitHub's answer could not be read.");
  return result.data;
}
