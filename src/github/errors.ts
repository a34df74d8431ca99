// Converts GitHub's error responses into errors with a remediation.
import * as z from 'zod';
import { getErrorCode, getErrorMessage, RalphError } from '../util/errors';
import { toSingleLine } from '../util/format';

export interface GhRequest {
  method: 'GET' | 'POST' | 'PATCH';
  path: string;
  body?: object;
}

export interface GhResponse {
  status: number;
  /** Keyed by lower-case name. */
  headers: Record<string, string | number | undefined>;
  /** Parsed JSON, or a string or an ArrayBuffer for any other body. */
  data: unknown;
}

export interface GhSettings {
  program: string;
  cwd: string;
  signal?: AbortSignal;
}

/** A failure that a retry may not repeat. If the request was a write, it may have taken effect anyway. */
export class TransientError extends RalphError {
  constructor(cause: string) {
    super('tracker-unavailable', `${cause} Check the network and GitHub's status, then try again.`);
  }
}

export const INSTALL_GH = 'Install it from https://cli.github.com, then run "gh auth login".';

const DEFAULT_LIMIT_MS = 60_000;
const MAX_LIMIT_MS = 3_660_000;

export function formatLoginRemediation(host: string): string {
  return `Run "gh auth login${host !== 'github.com' ? ` --hostname ${host}` : ''}".`;
}

/** GitHub understood the request and rejected it. */
export class RefusedRequestError extends RalphError {
  readonly status: number;

  constructor(request: GhRequest, response: GhResponse, host: string) {
    const endpoint = `${request.method} ${request.path.replace(/\?.*/, '')}`;
    const reason = extractErrorMessage(response) || `HTTP ${response.status}`;
    super('tracker-refused', `GitHub refused ${endpoint} (${reason}). ${getRemediation(response.status, host)}`);
    this.status = response.status;
  }
}

/** Resolves to `getFallback(reason)` if the request is refused: with one of `statuses`, or else for any reason. */
export function catchRefusal<T, Fallback>(
  response: Promise<T>,
  getFallback: (reason: string) => Fallback,
  statuses?: number[],
): Promise<T | Fallback> {
  return response.catch((error: unknown) => {
    const isExpected = statuses
      ? error instanceof RefusedRequestError && statuses.includes(error.status)
      : getErrorCode(error) === 'tracker-refused';
    if (!isExpected) throw error;
    return getFallback(getErrorMessage(error));
  });
}

function getRemediation(status: number, host: string): string {
  if (status === 401) return formatLoginRemediation(host);
  if (status === 422) return 'Correct that, then try again.';
  return 'Check that it exists, and that the account in "gh auth status" has access to it.';
}

/** Joins the messages in a REST or GraphQL error body. */
export function extractErrorMessage({ data }: GhResponse): string {
  const detail = z.object({ message: z.string(), field: z.string(), code: z.string() }).partial();
  const body = z.object({ message: z.string().optional(), errors: z.array(z.string().or(detail)).optional() });
  const { message, errors = [] } = body.safeParse(data).data ?? {};
  const details = errors.map((error) =>
    typeof error === 'string' ? error : (error.message ?? [error.field, error.code].join(' ')),
  );
  return toSingleLine([message, ...details].filter(Boolean).join(': '), 300);
}

/** Returns the delay that GitHub requires before the next request, or null if `response` is not a rate limit. */
export function parseRateLimitMs(response: GhResponse, now: number): number | null {
  const { status, headers } = response;
  const retryAfter = headers['retry-after']?.toString();
  const exhausted = headers['x-ratelimit-remaining'] === '0';
  const mentionsLimit = status === 429 || /rate limit|too quickly/i.test(extractErrorMessage(response));
  if (!mentionsLimit && !(status === 403 && exhausted) && !(status >= 400 && retryAfter)) return null;

  // Uses GitHub's clock, because this machine's may be wrong.
  const serverNow = Date.parse(String(headers.date)) || now;
  const delays = [
    Number(retryAfter) * 1000,
    Date.parse(retryAfter ?? '') - serverNow,
    exhausted ? Number(headers['x-ratelimit-reset']) * 1000 - serverNow : NaN,
  ];
  return Math.min(Math.max(delays.find(Number.isFinite) ?? DEFAULT_LIMIT_MS, 1000), MAX_LIMIT_MS);
}
