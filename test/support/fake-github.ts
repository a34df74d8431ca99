// A small stateful fake of GitHub. It listens on a unix socket that only gh's configuration names, so the same
// environment can be passed to an agent. Its errors and limits follow GitHub's documentation.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { addActionsRoutes } from './fake-actions';
import { addPullRoutes, buildJsonResponse } from './fake-pulls';
import { createTempDir, registerCleanUp } from './temp';
import { findTool } from './tools';

const HOST = 'github.localhost';
const MAX_BODY_LENGTH = 65_536;

const buildNotFound = () => ({ status: 404, json: { message: 'Not Found' } });
const buildValidationError = (message, details = { code: 'custom' }) =>
  buildJsonResponse({ message: 'Validation Failed', errors: [{ message, ...details }] }, 422);
const checkBodyLength = (body) =>
  [...(body ?? '')].length > MAX_BODY_LENGTH && buildValidationError('Body is too long (maximum is 65536 characters)');

/**
 * - `issues`: `{ number, title, body?, labels?, labelledBy?, state?, pullRequest? }`
 * - `permissions`: `{ login: 'admin' | 'write' | 'read' }`; `user` is an admin unless listed
 * - `user`: whom gh is logged in as; null for an app's token
 * - `drafts`: whether the repository can have draft pull requests
 * - `onComment(comment)`: awaited when gh has posted a comment, before it gets the answer
 */
export async function startFakeGitHub({
  issues = [],
  permissions = {},
  user = 'runner-account',
  repo = 'acme/shop',
  drafts = true,
  onComment = null,
} = {}) {
  const webUrl = `https://${HOST}/${repo}`;
  const author = user ?? 'some-app[bot]';
  const injectedErrors = [];
  const events = [];
  let lastId = 1000;

  const github = {
    repo,
    /** For gh. Add `bin` to PATH. */
    env: {},
    /** A directory that contains only the pinned gh. */
    bin: createTempDir(),
    socketPath: '',
    isPrivate: true,
    issues: [],
    permissions: { [author]: 'admin', ...permissions },
    /** `{ id, issue, author, body }` */
    comments: [],
    /** `{ number, head, headOwner, base, title, body, draft, state }` */
    pulls: [],
    /** `{ method, path, query, headers, body, status }`; the status is 0 where the connection was dropped. */
    requests: [],
    onComment,
    /** Awaited after a request has taken effect, before gh gets the response. */
    onRequest: null,
    addIssue({ labels = [], labelledBy = author, ...issue }) {
      github.issues.push({ title: 'An issue', body: null, state: 'open', ...issue, labels: [] });
      for (const label of labels) github.addLabel(issue.number, label, labelledBy);
    },
    addLabel(number, label, actor = author) {
      const issue = findIssue(number);
      issue.labels = [...new Set([...issue.labels, label])];
      events.push({ issue: number, id: ++lastId, event: 'labeled', actor: { login: actor }, label: { name: label } });
    },
    addComment(issue, author, body) {
      github.comments.push({ id: ++lastId, issue, author, body });
      return github.comments.at(-1);
    },
    /**
     * Fails the next `times` requests that match `method` and `path` (a RegExp), with `status`, `headers` and `json`,
     * or with `drop: true` by hanging up, or `truncate: true` by doing so within the body.
     * With `applied: true` the request takes effect first. Returns a function that clears the failure.
     */
    fail(options = {}) {
      const injectedError = { times: 1, status: 500, json: { message: 'Scripted fault' }, path: /./, ...options };
      injectedErrors.push(injectedError);
      return () => void (injectedError.times = 0);
    },
  };

  const findIssue = (number) => github.issues.find((issue) => issue.number === Number(number));
  const serializeIssue = (issue) => ({
    ...issue,
    html_url: `${webUrl}/issues/${issue.number}`,
    labels: issue.labels.map((name) => ({ name })),
    pull_request: issue.pullRequest ? {} : undefined,
  });
  const serializeComment = ({ id, issue, author, body }) => ({
    id,
    body,
    user: author && { login: author },
    html_url: `${webUrl}/issues/${issue}#issuecomment-${id}`,
  });
  const pulls = addPullRoutes(github, { host: HOST, web: webUrl, author, nextId: () => ++lastId });
  const listOpenPulls = (head) =>
    github.pulls.filter(
      (pull) => pull.state === 'open' && (!head?.includes(':') || head === `${pull.headOwner}:${pull.head}`),
    );

  function listIssues({ query }) {
    const labels = query.labels?.toLowerCase().split(',') ?? [];
    const matchingIssues = github.issues
      .filter((issue) => issue.state === (query.state ?? 'open'))
      .filter((issue) => labels.every((label) => issue.labels.some((name) => name.toLowerCase() === label)));
    return buildJsonResponse(matchingIssues.toReversed().map(serializeIssue));
  }

  async function postComment({ body }, number) {
    const comment = github.addComment(Number(number), author, body.body);
    await github.onComment?.(comment);
    return buildJsonResponse(serializeComment(comment), 201);
  }

  function editComment({ body }, id) {
    const comment = github.comments.find((comment) => comment.id === Number(id));
    return comment && buildJsonResponse(serializeComment(Object.assign(comment, { body: body.body })));
  }

  function createPull({ body }) {
    const [head, headOwner = repo.split('/')[0]] = body.head.split(':').reverse();
    if (!github.hasBranch(body.base)) return buildValidationError(undefined, { field: 'base', code: 'invalid' });
    if (body.draft && !drafts) return buildValidationError('Draft pull requests are not supported in this repository.');
    if (body.title.length > 256) return buildValidationError('title is too long (maximum is 256 characters)');
    if (listOpenPulls(`${headOwner}:${head}`).length)
      return buildValidationError(`A pull request already exists for ${body.head}.`);
    const number = Math.max(0, ...[...github.issues, ...github.pulls].map((item) => item.number)) + 1;
    github.pulls.push({ draft: false, ...body, number, head, headOwner, state: 'open' });
    return buildJsonResponse(pulls.serializePullDetails(github.pulls.at(-1)), 201);
  }

  const wrapIssueHandler = (handle) => (request, number) => findIssue(number) && handle(request, Number(number));
  // Pull requests share the issue comments endpoint.
  const wrapConversationHandler = (handle) => (request, number) =>
    [...github.issues, ...github.pulls].some((item) => item.number === Number(number)) &&
    handle(request, Number(number));
  const routes = {
    'GET /user': () =>
      user
        ? buildJsonResponse({ login: user })
        : buildJsonResponse({ message: 'Resource not accessible by integration' }, 403),
    ...pulls.routes,
    ...addActionsRoutes(github, webUrl),
    'GET ~': () =>
      buildJsonResponse({
        full_name: repo,
        private: github.isPrivate,
        default_branch: 'main',
        permissions: { push: github.permissions[author] !== 'read' },
      }),
    'GET ~/issues': listIssues,
    'GET ~/issues/(\\d+)': wrapIssueHandler((_, number) => buildJsonResponse(serializeIssue(findIssue(number)))),
    'GET ~/issues/(\\d+)/events': wrapIssueHandler((_, number) =>
      buildJsonResponse(events.flatMap(({ issue, ...event }) => (issue === number ? event : []))),
    ),
    'GET ~/issues/(\\d+)/comments': wrapConversationHandler((_, number) =>
      buildJsonResponse(github.comments.filter(({ issue }) => issue === number).map(serializeComment)),
    ),
    'POST ~/issues/(\\d+)/comments': wrapConversationHandler(postComment),
    'PATCH ~/issues/comments/(\\d+)': editComment,
    'GET ~/collaborators/([^/]+)/permission': (_, login) =>
      github.permissions[author] === 'read'
        ? buildJsonResponse({ message: 'Must have push access to view collaborator permission.' }, 403)
        : github.permissions[login] && buildJsonResponse({ permission: github.permissions[login] }),
    'GET ~/pulls': ({ query }) => buildJsonResponse(listOpenPulls(query.head).map(pulls.serializePull)),
    'POST ~/pulls': createPull,
  };

  async function dispatchRequest(request) {
    for (const [pattern, handle] of Object.entries(routes)) {
      const match = new RegExp(`^${pattern.replace('~', `/repos/${repo}`)}$`).exec(`${request.method} ${request.path}`);
      if (match)
        return checkBodyLength(request.body?.body) || (await handle(request, ...match.slice(1))) || buildNotFound();
    }
    return buildNotFound();
  }

  async function handleRequest(request, { authorization, 'if-none-match': etag }) {
    if (!authorization) return buildJsonResponse({ message: 'Requires authentication' }, 401);
    const matchesRequest = ({ times, method = request.method, path }) =>
      times > 0 && method === request.method && path.test(request.path);
    const injectedError = injectedErrors.find(matchesRequest);
    if (!injectedError) return applyEtag(request, etag, selectPage(request, await dispatchRequest(request)));
    injectedError.times--;
    if (injectedError.applied) await dispatchRequest(request);
    return injectedError;
  }

  const server = http.createServer(async (incoming, outgoing) => {
    const url = new URL(incoming.url, `http://api.${HOST}`);
    const bodyText = await readAll(incoming).catch(() => null);
    if (bodyText === null) return;
    const request = {
      method: incoming.method,
      path: decodeURIComponent(url.pathname),
      query: Object.fromEntries(url.searchParams),
      headers: incoming.headers,
      body: bodyText ? JSON.parse(bodyText) : null,
      status: 0,
    };
    github.requests.push(request);
    const { status, headers, json, text, drop, truncate } = await handleRequest(request, incoming.headers);
    await github.onRequest?.(request, { status, json });
    if (drop) return void outgoing.destroy();
    request.status = status;
    outgoing.writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers });
    if (truncate) return void outgoing.write(text, () => outgoing.destroy());
    outgoing.end(text ?? JSON.stringify(json));
  });

  const configDirectory = createTempDir();
  const socket = path.join(configDirectory, 's');
  fs.writeFileSync(
    path.join(configDirectory, 'config.yml'),
    `version: "1"\nhttp_unix_socket: ${JSON.stringify(socket)}\n`,
  );
  if (findTool('gh')) fs.symlinkSync(findTool('gh'), path.join(github.bin, 'gh'));
  github.env = {
    GH_CONFIG_DIR: configDirectory,
    GH_HOST: HOST,
    GH_REPO: repo,
    GH_TOKEN: 'dummy',
    GH_PROMPT_DISABLED: '1',
    GH_NO_UPDATE_NOTIFIER: '1',
    GH_TELEMETRY: 'false',
    DO_NOT_TRACK: '1',
  };
  github.socketPath = socket;
  issues.forEach((issue) => github.addIssue(issue));
  await new Promise((resolve, reject) => server.on('error', reject).listen(socket, resolve));
  registerCleanUp(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return github;
}

function selectPage({ path, query }, reply) {
  const items = reply.under ? reply.json[reply.under] : reply.json;
  if (!Array.isArray(items)) return reply;
  const pageSize = Math.min(Number(query.per_page ?? 30), 100);
  const page = Number(query.page ?? 1);
  const nextLink = `<http://api.${HOST}${path}?${new URLSearchParams({ ...query, page: page + 1 })}>; rel="next"`;
  const headers = items.length > page * pageSize ? { link: nextLink } : {};
  const pageItems = items.slice((page - 1) * pageSize, page * pageSize);
  return { ...reply, headers, json: reply.under ? { ...reply.json, [reply.under]: pageItems } : pageItems };
}

/** The ETag covers the body alone, and a 304 carries no links. */
function applyEtag({ method }, knownEtag, reply) {
  if (method !== 'GET' || reply.status !== 200 || !reply.json) return reply;
  const etag = `W/"${createHash('sha256').update(JSON.stringify(reply.json)).digest('hex')}"`;
  return etag === knownEtag ? { status: 304, headers: { etag } } : { ...reply, headers: { ...reply.headers, etag } };
}
