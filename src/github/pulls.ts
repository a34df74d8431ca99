// The checks and reviews of an open pull request.
import * as z from 'zod';
import type { GitHubApi } from './api';
import { selectCurrentChecks } from './check-runs';
import { buildMarkedBody, fitBody, hasKey, isOurComment } from './comment-text';
import { catchRefusal } from './errors';
import {
  type CheckRun,
  checkRunSchema,
  type CiCheck,
  commitStatusSchema,
  lineCommentSchema,
  type PullState,
  pullStateSchema,
  reviewSchema,
  workflowRunSchema,
} from './schemas';

/** Only GraphQL says which threads are resolved. */
const THREADS = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { isResolved comments(first: 1) { nodes { id } } }
  } } }
}`;

const MERGE_QUEUE = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { isInMergeQueue } }
}`;
const mergeQueueSchema = z.object({ repository: z.object({ pullRequest: z.object({ isInMergeQueue: z.boolean() }) }) });

const threadsPage = z.object({
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  nodes: z.array(
    z.object({ isResolved: z.boolean(), comments: z.object({ nodes: z.array(z.object({ id: z.string() })) }) }),
  ),
});
const threadsSchema = z.object({ repository: z.object({ pullRequest: z.object({ reviewThreads: threadsPage }) }) });

/** A conversation at a line, or the text of a review. */
export interface Thread {
  /** The first comment, which replies are posted to. Null for a review, which accepts no replies. */
  root: { id: number; nodeId: string } | null;
  url: string;
  /** `src/cart.ts:12`, and the part of the diff there. Empty for a review. */
  location: string;
  hunk: string;
  comments: { id: number; author: string; isBot: boolean; body: string; isFromRunner: boolean }[];
  /** A review whose author has approved since. */
  withdrawn: boolean;
}

type ReviewText = Pick<z.infer<typeof reviewSchema>, 'id' | 'user' | 'body'>;

function toThreadComment({ id, user, body }: ReviewText): Thread['comments'][number] {
  return { id, author: user.login, isBot: user.isBot, body, isFromRunner: isOurComment({ body }) };
}

export class Pulls {
  private readonly path: string;

  constructor(
    private readonly api: GitHubApi,
    private readonly repository: { owner: string; name: string },
  ) {
    this.path = `repos/${repository.owner}/${repository.name}`;
  }

  getState(number: number): Promise<PullState> {
    return this.api.get(`${this.path}/pulls/${number}`, pullStateSchema);
  }

  /**
   * Lists the check runs and commit statuses of `ref`: a commit or `heads/<branch>`. A kind that the token may not read is
   * omitted, and `onRefusal` receives the reason.
   */
  async listChecks(ref: string, onRefusal?: (reason: string) => void): Promise<CiCheck[]> {
    const commit = `${this.path}/commits/${ref.split('/').map(encodeURIComponent).join('/')}`;
    const omitChecks = (reason: string): never[] => (onRefusal?.(reason), []);
    const checkRuns = await catchRefusal(
      this.api.list(`${commit}/check-runs`, {}, checkRunSchema, 'check_runs'),
      omitChecks,
    );
    return [
      ...selectCurrentChecks(checkRuns, await this.mapWorkflowsBySuite(checkRuns)),
      ...(await catchRefusal(this.api.list(`${commit}/status`, {}, commitStatusSchema, 'statuses'), omitChecks)),
    ];
  }

  /** False on a host that has no merge queues. */
  isInMergeQueue(number: number): Promise<boolean> {
    const { owner, name } = this.repository;
    const response = this.api.query(MERGE_QUEUE, { owner, name, number }, mergeQueueSchema);
    return catchRefusal(
      response.then(({ repository }) => repository.pullRequest.isInMergeQueue),
      () => false,
    );
  }

  /** Resolves to an empty string if the check has no log, or no longer has one. */
  async fetchJobLog({ job }: CiCheck): Promise<string> {
    return job === null ? '' : catchRefusal(this.api.getText(`${this.path}/actions/jobs/${job}/logs`), () => '');
  }

  async listThreads(number: number): Promise<Thread[]> {
    const reviews = await this.api.list(`${this.path}/pulls/${number}/reviews`, {}, reviewSchema);
    const reviewThreads = reviews
      .filter(({ state, body }) => ['CHANGES_REQUESTED', 'COMMENTED'].includes(state) && body.trim())
      .map((review): Thread => {
        const withdrawn = reviews.some(
          ({ id, user, state }) => id > review.id && user.login === review.user.login && state === 'APPROVED',
        );
        return {
          root: null,
          url: review.html_url,
          location: '',
          hunk: '',
          comments: [toThreadComment(review)],
          withdrawn,
        };
      });
    const lineThreads = new Map<number, Thread>();
    for (const comment of (await this.listLineComments(number)).sort((a, b) => a.id - b.id)) {
      const { id, node_id: nodeId, html_url: url, path, line, diff_hunk: hunk } = comment;
      const rootId = comment.in_reply_to_id ?? id;
      const location = line ? `${path}:${line}` : path;
      const thread: Thread = lineThreads.get(rootId) ?? {
        root: { id, nodeId },
        url,
        location,
        hunk,
        comments: [],
        withdrawn: false,
      };
      thread.comments.push(toThreadComment(comment));
      lineThreads.set(rootId, thread);
    }
    return [...reviewThreads, ...lineThreads.values()];
  }

  /** The node ids of the first comments of the threads that are resolved. */
  async listResolvedThreadIds(number: number, after: string | null = null): Promise<string[]> {
    const { owner, name } = this.repository;
    const { repository } = await this.api.query(THREADS, { owner, name, number, after }, threadsSchema);
    const { nodes, pageInfo } = repository.pullRequest.reviewThreads;
    const ids = nodes.flatMap(({ isResolved, comments }) => (isResolved ? comments.nodes.map(({ id }) => id) : []));
    return pageInfo.hasNextPage ? [...ids, ...(await this.listResolvedThreadIds(number, pageInfo.endCursor))] : ids;
  }

  /** Posts the reply known as `key`, unless it is there. */
  reply(number: number, root: number, key: string, text: string): Promise<void> {
    return this.api.retry(async () => {
      if ((await this.listLineComments(number)).some((comment) => hasKey(comment, key))) return;
      const path = `${this.path}/pulls/${number}/comments/${root}/replies`;
      await this.api.write('POST', path, { body: buildMarkedBody(key, text) }, z.object({}));
    });
  }

  /** `edit` receives the current body, including any edits by users. */
  editBody(number: number, edit: (body: string) => string): Promise<void> {
    const path = `${this.path}/pulls/${number}`;
    return this.api.retry(async () => {
      const before = fitBody((await this.api.get(path, z.object({ body: z.string().nullable() }))).body ?? '');
      const body = fitBody(edit(before));
      if (body !== before) await this.api.write('PATCH', path, { body }, z.object({}));
    });
  }

  /** Sends a request only if two jobs have one name. */
  private async mapWorkflowsBySuite(checkRuns: CheckRun[]): Promise<Map<number, string>> {
    const jobs = checkRuns.filter(({ check }) => check.job !== null);
    if (!jobs[0] || new Set(jobs.map(({ check }) => check.name)).size === jobs.length) return new Map();
    const query = { head_sha: jobs[0].commit };
    const runs = this.api.list(`${this.path}/actions/runs`, query, workflowRunSchema, 'workflow_runs');
    return new Map(await catchRefusal(runs, () => []));
  }

  private listLineComments(number: number): Promise<z.infer<typeof lineCommentSchema>[]> {
    return this.api.list(`${this.path}/pulls/${number}/comments`, {}, lineCommentSchema);
  }
}
