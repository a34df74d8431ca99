import PQueue from 'p-queue';
import * as z from 'zod';
import { findProgram } from '../process/detach';
import { RalphError } from '../util/errors';
import { toSingleLine } from '../util/format';
import { Actions } from './actions';
import { GitHubApi } from './api';
import { buildMarkedBody, fitBody, hasKey } from './comment-text';
import { catchRefusal, INSTALL_GH, RefusedRequestError, TransientError } from './errors';
import { Pulls } from './pulls';
import { RateLimiter } from './rate-limiter';
import { findRepository, readRemote } from './repository';
import {
  commentSchema,
  type Issue,
  type IssueComment,
  issueEventSchema,
  issueSchema,
  type PullRequest,
  pullRequestSchema,
} from './schemas';

const MAX_TITLE_LENGTH = 256;
const MARK_READY =
  'mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }';

/** Finding a comment and posting it must be atomic, or two callers would both find none. */
const commentQueue = new PQueue({ concurrency: 1 });

/** By default all trackers in the process share one rate limiter, as they share the account's limits. */
const sharedRateLimiter = new RateLimiter();

/** Sends nothing yet. Keep the tracker: it remembers the ETags that make polling free. */
export function openGitHub(options: {
  cwd: string;
  baseUrl: string | null;
  pushUrl: string | null;
  signal?: AbortSignal;
  rateLimiter?: RateLimiter;
}): Tracker {
  const { cwd, baseUrl, pushUrl, signal, rateLimiter = sharedRateLimiter } = options;
  const repository = findRepository(baseUrl, process.env.GH_REPO);
  if (typeof repository === 'string') throw new RalphError('no-tracker', repository);
  const program = findProgram('gh');
  if (!program) throw new RalphError('no-tracker', `The GitHub CLI (gh) is not on PATH. ${INSTALL_GH}`);
  const api = new GitHubApi(repository, { program, cwd, signal }, rateLimiter);
  return new Tracker(api, repository, readRemote(pushUrl ?? '') ?? repository);
}

/**
 * A repository's issues and pull requests. Calls reject with a RalphError: `tracker-unavailable` where trying later
 * may help, `tracker-refused` where it will not.
 */
export class Tracker {
  readonly pulls: Pulls;
  readonly actions: Actions;
  private readonly repo: string;
  private account: string | null | undefined;

  constructor(
    private readonly api: GitHubApi,
    readonly repository: { owner: string; name: string },
    /** The repository that branches are pushed to and that Actions runs in, which may be a fork. */
    readonly headRepository: { owner: string; name: string },
  ) {
    this.repo = `repos/${repository.owner}/${repository.name}`;
    this.pulls = new Pulls(api, repository);
    this.actions = new Actions(api, `repos/${headRepository.owner}/${headRepository.name}`);
  }

  /** Names the repository and the account. Rejects unless gh is logged in, and may write there. */
  async checkAccess(): Promise<string> {
    const name = this.repo.replace('repos/', '');
    const account = await this.readAccount();
    const schema = z.object({ permissions: z.object({ push: z.boolean() }).optional() });
    const { permissions } = await this.api.get(this.repo, schema);
    if (!account || permissions?.push !== false) return `${name}, as ${account ?? 'an app'}`;
    const cause = `${account} cannot write to ${name}, so GitHub will not say who can: only its own comments and reviews count.`;
    throw new RalphError('tracker-refused', `${cause} Ask for write access, or change account with "gh auth switch".`);
  }

  async getIssue(number: number): Promise<Issue> {
    const issue = await this.api.get(`${this.repo}/issues/${number}`, issueSchema);
    if (!issue) throw new RalphError('tracker-refused', `#${number} is a pull request. Give the number of an issue.`);
    return issue;
  }

  async listOpenIssues(label?: string): Promise<Issue[]> {
    // GitHub would read a comma as "and".
    const filter = { state: 'open', ...(label && !label.includes(',') && { labels: label }) };
    const issues = (await this.api.list(`${this.repo}/issues`, filter, issueSchema)).filter((issue) => issue !== null);
    const matchingIssues = issues.filter(
      ({ labels }) => !label || labels.some((name) => equalsIgnoringCase(name, label)),
    );
    // An issue opened between two pages pushes another onto both.
    return [...new Map(matchingIssues.map((issue) => [issue.number, issue])).values()];
  }

  /** Who last applied the label, if anyone. */
  async findLabelAuthor(issue: number, label: string): Promise<string | null> {
    const events = await this.api.list(`${this.repo}/issues/${issue}/events`, {}, issueEventSchema);
    return (
      events.findLast(
        (issueEvent) => issueEvent.event === 'labeled' && equalsIgnoringCase(issueEvent.label?.name ?? '', label),
      )?.actor || null
    );
  }

  /** False for anyone who is not known to have write access; rejects only where GitHub cannot be reached. */
  async canWrite(user: string): Promise<boolean> {
    if (!/^\w[\w-]*(?:\[bot\])?$/.test(user)) return false;
    const path = `${this.repo}/collaborators/${encodeURIComponent(user)}/permission`;
    const response = await catchRefusal(this.api.get(path, z.object({ permission: z.string() })), () => null);
    return response?.permission === 'admin' || response?.permission === 'write';
  }

  /**
   * Whether the runner acts on comments by `user`: someone with write access, or the logged-in user, who has none
   * upstream when working from a fork.
   */
  async isAuthorized(user: string): Promise<boolean> {
    return (await this.canWrite(user)) || user.toLowerCase() === (await this.getCurrentAccount())?.toLowerCase();
  }

  listComments(issue: number): Promise<IssueComment[]> {
    return this.api.list(`${this.repo}/issues/${issue}/comments`, {}, commentSchema);
  }

  /** Posts the comment known as `key`, or edits it if we posted it before. Too long a body is shortened. */
  putComment(issue: number, key: string, text: string): Promise<IssueComment> {
    const body = buildMarkedBody(key, text);
    return commentQueue.add(() =>
      this.api.retry(async () => {
        const existingComment = await this.findComment(issue, key);
        if (!existingComment)
          return this.api.write('POST', `${this.repo}/issues/${issue}/comments`, { body }, commentSchema);
        if (existingComment.body.trim() === body) return existingComment;
        return this.api.write('PATCH', `${this.repo}/issues/comments/${existingComment.id}`, { body }, commentSchema);
      }),
    );
  }

  /** Opens the branch's pull request, or returns the one that is open. */
  openPullRequest(requested: {
    head: string;
    base: string;
    title: string;
    body: string;
    draft: boolean;
  }): Promise<PullRequest> {
    const head = `${this.headRepository.owner}:${requested.head}`;
    const title = toSingleLine(requested.title, MAX_TITLE_LENGTH).replace(/\p{Cs}/gu, '') || requested.head;
    const fields = { head, base: requested.base, title, body: fitBody(requested.body) };
    const create = (draft: boolean): Promise<PullRequest> =>
      this.api.write('POST', `${this.repo}/pulls`, { ...fields, draft }, pullRequestSchema).catch((error: unknown) => {
        // Private repositories on some plans cannot have drafts.
        if (draft && isRefusedWith(error, /draft pull requests are not supported/i)) return create(false);
        if (isRefusedWith(error, /base invalid/i))
          throw new RalphError(
            'tracker-refused',
            `GitHub has no branch ${requested.base} to merge into. Push it, then try again.`,
          );
        if (isRefusedWith(error, /already exists/i))
          throw new TransientError(`GitHub has a pull request for ${head}, but does not list it.`);
        throw error;
      });
    return this.api.retry(async () => {
      const [open] = await this.api.list(`${this.repo}/pulls`, { state: 'open', head }, pullRequestSchema);
      return open ?? create(requested.draft);
    });
  }

  markReady(pullRequest: number): Promise<void> {
    const schema = z.object({ node_id: z.string(), draft: z.boolean().optional() });
    return this.api.retry(async () => {
      const { node_id: id, draft } = await this.api.get(`${this.repo}/pulls/${pullRequest}`, schema);
      if (draft) await this.api.write('POST', 'graphql', { query: MARK_READY, variables: { id } }, z.object({}));
    });
  }

  /** Anyone can copy a marker, so the author counts too. */
  private async findComment(issue: number, key: string): Promise<IssueComment | undefined> {
    const marked = (await this.listComments(issue)).filter((comment) => hasKey(comment, key));
    const account = marked.length > 0 ? await this.getCurrentAccount() : null;
    return marked.find(({ author }) => !account || equalsIgnoringCase(author, account));
  }

  private async getCurrentAccount(): Promise<string | null> {
    if (this.account === undefined) this.account = await this.readAccount();
    return this.account;
  }

  /**
   * Returns the account that gh is logged in as, or null for an app's token, as in GitHub Actions, which may not query
   * it.
   */
  private async readAccount(): Promise<string | null> {
    const user = await catchRefusal(this.api.get('user', z.object({ login: z.string() })), () => null, [403]);
    return user?.login ?? null;
  }
}

function isRefusedWith(error: unknown, reason: RegExp): boolean {
  return error instanceof RefusedRequestError && reason.test(error.message);
}

function equalsIgnoringCase(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}
