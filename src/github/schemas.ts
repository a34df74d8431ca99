// Schemas for the parts of GitHub's responses that the tracker reads.

import * as z from 'zod';

/** A deleted account is null. */
const login = z
  .object({ login: z.string() })
  .nullish()
  .transform((user) => user?.login ?? '');

/** Copilot's login has no `[bot]` suffix, so the type decides. */
const author = z
  .object({ login: z.string(), type: z.string().optional() })
  .nullish()
  .transform((user) => ({ login: user?.login ?? '', isBot: user?.type === 'Bot' }));

const text = z
  .string()
  .nullish()
  .transform((body) => (body ?? '').replace(/\r\n?/g, '\n'));

/** Null for a pull request, which GitHub also counts as an issue. */
export const issueSchema = z
  .object({
    number: z.number(),
    title: z.string(),
    body: text,
    html_url: z.string(),
    labels: z.array(z.object({ name: z.string() })),
    state: z.string().optional(),
    pull_request: z.object({}).nullish(),
  })
  .transform(({ number, title, body, html_url, labels, state, pull_request }) =>
    pull_request
      ? null
      : { number, title, body, url: html_url, labels: labels.map(({ name }) => name), closed: state === 'closed' },
  );

/** Ids ascend with time. */
export const commentSchema = z
  .object({ id: z.number(), user: login, body: text, html_url: z.string() })
  .transform(({ id, user, body, html_url }) => ({ id, author: user, body, url: html_url }));

export const issueEventSchema = z.object({
  event: z.string(),
  actor: login,
  label: z.object({ name: z.string() }).nullish(),
});

export const pullRequestSchema = z
  .object({ number: z.number(), html_url: z.string(), draft: z.boolean().default(false) })
  .transform(({ number, html_url, draft }) => ({ number, url: html_url, draft }));

export const pullStateSchema = z
  .object({
    state: z.enum(['open', 'closed']),
    merged: z.boolean(),
    /** Null while GitHub is computing it. */
    mergeable: z.boolean().nullable(),
    merge_commit_sha: z.string().nullish(),
    head: z.object({ sha: z.string() }),
    base: z.object({ ref: z.string() }),
  })
  .transform(({ state, merged, mergeable, merge_commit_sha, head, base }) => ({
    state: merged ? ('merged' as const) : state,
    head: head.sha,
    base: base.ref,
    conflicts: mergeable === false,
    // On an open pull request, `merge_commit_sha` is a test merge commit.
    mergeCommit: (merged && merge_commit_sha) || null,
  }));

/** By a check run's conclusion or a commit status's state. Any other value means that the check has not ended. */
const RESULTS: Record<string, CiCheck['state'] | undefined> = {
  success: 'passed',
  failure: 'failed',
  error: 'failed',
  timed_out: 'failed',
  startup_failure: 'failed',
  action_required: 'action-required',
  stale: 'skipped',
  neutral: 'skipped',
  skipped: 'skipped',
  cancelled: 'skipped',
};

export interface CiCheck {
  name: string;
  state: 'passed' | 'failed' | 'skipped' | 'pending' | 'action-required';
  url: string;
  /** The summary that the check reports. */
  summary: string;
  /** A GitHub Actions job has a log. */
  job: number | null;
}

export interface CheckRun {
  id: number;
  commit: string;
  suite: number | null;
  app: string | null;
  isCancelled: boolean;
  check: CiCheck;
}

export const checkRunSchema = z
  .object({
    id: z.number(),
    name: z.string(),
    head_sha: z.string(),
    conclusion: text,
    html_url: text,
    output: z.object({ title: text, summary: text, text }),
    app: z.object({ slug: z.string().optional() }).nullable(),
    check_suite: z.object({ id: z.number() }).nullish(),
  })
  .transform(({ id, name, head_sha, conclusion, html_url, output, app, check_suite }): CheckRun => ({
    id,
    commit: head_sha,
    suite: check_suite?.id ?? null,
    app: app?.slug ?? null,
    isCancelled: conclusion === 'cancelled',
    check: {
      name,
      state: RESULTS[conclusion] ?? 'pending',
      url: html_url,
      summary: Object.values(output).filter(Boolean).join('\n\n'),
      job: app?.slug === 'github-actions' ? id : null,
    },
  }));

/** Maps a check suite to its workflow and event. */
export const workflowRunSchema = z
  .object({ check_suite_id: z.number(), workflow_id: z.number(), event: z.string() })
  .transform(({ check_suite_id, workflow_id, event }) => [check_suite_id, `${workflow_id} ${event}`] as const);

export const commitStatusSchema = z
  .object({ context: z.string(), state: z.string(), description: text, target_url: text })
  .transform(({ context, state, description, target_url }): CiCheck => ({
    name: context,
    state: RESULTS[state] ?? 'pending',
    url: target_url,
    summary: description,
    job: null,
  }));

export const reviewSchema = z.object({
  id: z.number(),
  user: author,
  body: text,
  html_url: z.string(),
  state: z.string(),
});

export const lineCommentSchema = z.object({
  id: z.number(),
  node_id: z.string(),
  in_reply_to_id: z.number().nullish(),
  user: author,
  body: text,
  html_url: z.string(),
  path: z.string(),
  /** Absent once the line has changed. */
  line: z.number().nullish(),
  diff_hunk: text,
});

export type PullState = z.infer<typeof pullStateSchema>;
export type Issue = NonNullable<z.infer<typeof issueSchema>>;
export type IssueComment = z.infer<typeof commentSchema>;
export type PullRequest = z.infer<typeof pullRequestSchema>;
