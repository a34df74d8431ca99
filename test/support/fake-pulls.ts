// The fake GitHub's open pull requests: their branches in a real bare remote, checks and reviews.
import { spawnSync } from 'node:child_process';

export const buildJsonResponse = (json, status = 200) => ({ status, json });

/** Adds its state and its helpers to `github`, and returns its routes. */
export function addPullRoutes(github, { host, web: webUrl, author, nextId }) {
  const runGit = (...args) =>
    spawnSync('git', ['-C', github.remote, ...args], {
      encoding: 'utf8',
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
    });
  const resolveRef = (ref) =>
    github.remote ? runGit('rev-parse', '--verify', '--quiet', ref).stdout.trim() : '0'.repeat(40);
  const findPull = (number) => github.pulls.find((pull) => pull.number === Number(number));
  const addEntry = (list, entry) => list[list.push({ id: nextId(), ...entry }) - 1];

  Object.assign(github, {
    /** The bare repository that holds the branches. */
    remote: null,
    checks: [],
    reviews: [],
    lineComments: [],
    hasBranch: (branch) => Boolean(resolveRef(`refs/heads/${branch}`)),
    /** Adds a check to the tip of `branch`. With `log` it is an Actions job; with `legacy`, a commit status. */
    addCheck: (branch, name, conclusion, overrides = {}) =>
      addEntry(github.checks, { sha: resolveRef(branch), name, conclusion, ...overrides }),
    addReview: (pull, login, state, body) => addEntry(github.reviews, { pull, login, state, body }),
    /** `root` makes it a reply. Set `resolved` on a first comment to resolve its thread. */
    addLineComment: (pull, login, body, root = undefined) => addEntry(github.lineComments, { pull, login, body, root }),
    /** Like GitHub's "Squash and merge" button, and deletes the head branch afterwards. */
    squashAndMerge(number) {
      const pull = findPull(number);
      const tree = runGit('merge-tree', '--write-tree', pull.base, pull.head).stdout.trim();
      const identity = ['-c', 'user.name=GitHub', '-c', 'user.email=github@example.invalid'];
      const commit = runGit(...identity, 'commit-tree', tree, '-p', pull.base, '-m', pull.title).stdout.trim();
      Object.assign(pull, { state: 'closed', mergeCommit: commit, lastSha: resolveRef(pull.head) });
      runGit('update-ref', `refs/heads/${pull.base}`, commit);
      runGit('update-ref', '-d', `refs/heads/${pull.head}`);
    },
  });

  const serializePull = ({ number, title, body, draft, state, head, base, mergeCommit = null, lastSha }) => ({
    number,
    title,
    body,
    draft,
    state,
    node_id: `PR_${number}`,
    html_url: `${webUrl}/pull/${number}`,
    head: { ref: head, sha: lastSha ?? resolveRef(head) },
    base: { ref: base },
    merge_commit_sha: mergeCommit,
  });
  const serializePullDetails = (pull) => ({
    ...serializePull(pull),
    merged: Boolean(pull.mergeCommit),
    mergeable:
      github.remote && pull.state === 'open'
        ? runGit('merge-tree', '--write-tree', pull.base, pull.head).status === 0
        : null,
  });
  const serializeLineComment = ({ id, pull, login, body, root }) => ({
    id,
    node_id: `PRRC_${id}`,
    in_reply_to_id: root,
    user: { login, type: login === 'Copilot' ? 'Bot' : 'User' },
    body,
    html_url: `${webUrl}/pull/${pull}#discussion_r${id}`,
    path: 'shop.txt',
    line: 1,
    diff_hunk: '@@ -0,0 +1 @@\n+done',
  });
  const serializeReview = ({ id, pull, login, state, body }) => ({
    id,
    user: { login },
    state,
    body,
    html_url: `${webUrl}/pull/${pull}#pullrequestreview-${id}`,
  });
  const serializeCheckRun = ({ id, sha, name, conclusion, log, summary = null, suite = 1 }) => ({
    id,
    name,
    head_sha: sha,
    check_suite: { id: suite },
    status: conclusion ? 'completed' : 'in_progress',
    conclusion,
    html_url: `${webUrl}/runs/${id}`,
    output: { title: null, summary, text: null },
    app: { slug: log === undefined ? 'other-ci' : 'github-actions' },
  });
  const serializeStatus = ({ name, conclusion, summary = null }) => ({
    context: name,
    state: conclusion,
    description: summary,
    target_url: null,
  });
  const createCheckListHandler = (under, legacy, toJson) => (_, ref) => {
    const sha = resolveRef(ref);
    const checks = github.checks.filter((check) => check.sha === sha && Boolean(check.legacy) === legacy).map(toJson);
    return { ...buildJsonResponse({ total_count: checks.length, [under]: checks }), under };
  };
  const wrapPullHandler = (handle) => (request, number, id) =>
    findPull(number) && handle(request, findPull(number), Number(id));
  const createPullListHandler = (list, toJson) =>
    wrapPullHandler((_, { number }) =>
      buildJsonResponse(github[list].filter(({ pull }) => pull === number).map(toJson)),
    );
  const findJobLog = (id) => github.checks.find((check) => check.id === Number(id))?.log;

  function listReviewThreads({ number, after }) {
    const roots = github.lineComments.filter(({ pull, root }) => pull === number && !root);
    const [start, end] = [Number(after ?? 0), Number(after ?? 0) + 100];
    const nodes = roots
      .slice(start, end)
      .map(({ id, resolved = false }) => ({ isResolved: resolved, comments: { nodes: [{ id: `PRRC_${id}` }] } }));
    const pageInfo = { hasNextPage: roots.length > end, endCursor: nodes.length ? String(end) : null };
    return buildJsonResponse({ data: { repository: { pullRequest: { reviewThreads: { pageInfo, nodes } } } } });
  }

  function handleGraphql({ body: { query, variables } }) {
    if (query.includes('reviewThreads')) return listReviewThreads(variables);
    if (query.includes('isInMergeQueue')) {
      const { isInMergeQueue = false } = findPull(variables.number);
      return buildJsonResponse({ data: { repository: { pullRequest: { isInMergeQueue } } } });
    }
    const pull = github.pulls.find(({ number }) => `PR_${number}` === variables?.id);
    if (!pull || !query.includes('markPullRequestReadyForReview'))
      return buildJsonResponse({ errors: [{ message: 'Not supported' }] });
    pull.draft = false;
    return buildJsonResponse({ data: { markPullRequestReadyForReview: { pullRequest: { isDraft: false } } } });
  }

  const routes = {
    'POST /graphql': handleGraphql,
    'GET ~/pulls/(\\d+)': wrapPullHandler((_, pull) => buildJsonResponse(serializePullDetails(pull))),
    'PATCH ~/pulls/(\\d+)': wrapPullHandler(({ body }, pull) =>
      buildJsonResponse(serializePullDetails(Object.assign(pull, body))),
    ),
    'GET ~/pulls/(\\d+)/reviews': createPullListHandler('reviews', serializeReview),
    'GET ~/pulls/(\\d+)/comments': createPullListHandler('lineComments', serializeLineComment),
    'POST ~/pulls/(\\d+)/comments/(\\d+)/replies': wrapPullHandler(
      ({ body }, { number }, root) =>
        github.lineComments.some(({ id }) => id === root) &&
        buildJsonResponse(serializeLineComment(github.addLineComment(number, author, body.body, root)), 201),
    ),
    'GET ~/commits/(.+)/check-runs': createCheckListHandler('check_runs', false, serializeCheckRun),
    'GET ~/commits/(.+)/status': createCheckListHandler('statuses', true, serializeStatus),
    'GET ~/actions/runs': () => {
      const runs = github.checks.map(({ suite = 1, workflow = 1, event = 'pull_request' }) => ({
        check_suite_id: suite,
        workflow_id: workflow,
        event,
      }));
      return { ...buildJsonResponse({ total_count: runs.length, workflow_runs: runs }), under: 'workflow_runs' };
    },
    'GET ~/actions/jobs/(\\d+)/logs': (_, id) =>
      findJobLog(id) && { status: 302, headers: { location: `http://api.${host}/stored-logs/${id}` } },
    'GET /stored-logs/(\\d+)': (_, id) => ({
      status: 200,
      headers: { 'content-type': 'text/plain' },
      text: findJobLog(id),
    }),
  };
  return { routes, serializePull, serializePullDetails };
}
