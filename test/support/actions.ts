// A project whose runs execute on GitHub Actions: a bare remote that jobs reach over HTTP with their token, the fake
// GitHub, and two ways to run the workflow. `runRoundWithAct` runs a whole round; `startJob` runs one job's steps, and
// is much faster.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parse } from 'yaml';
import { makePrpProject } from './prp';
import { createTempDir, registerCleanUp } from './temp';
import { requireTool } from './tools';

export const TOKEN = 'ghs_dummyJobToken';
export const WORKFLOW = '.github/workflows/ralph-worktrees.yml';

/** Replaces actions/setup-node under act, which has no network. The test's Node.js is already on PATH. */
const FAKE_SETUP_NODE = `name: Fake setup-node
inputs:
  node-version:
    required: true
runs:
  using: composite
  steps:
    - shell: bash
      run: test "$(node -p 'parseInt(process.versions.node)')" -ge \${{ inputs.node-version }}
`;

/** Serves `remote` with `git http-backend`, behind GitHub's token authentication. */
async function serveGit(remote, repo, env) {
  const server = http.createServer(async (request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`x-access-token:${TOKEN}`)}`)
      return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const url = new URL(request.url, 'http://localhost');
    const backend = spawn('git', ['http-backend'], {
      env: {
        ...env,
        GIT_PROJECT_ROOT: remote,
        GIT_HTTP_EXPORT_ALL: '1',
        GIT_PROTOCOL: request.headers['git-protocol'],
        PATH_INFO: url.pathname.replace(`/${repo}`, ''),
        QUERY_STRING: url.search.slice(1),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers['content-type'],
        HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
        REMOTE_USER: 'job',
      },
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    request.pipe(backend.stdin.on('error', () => undefined));
    response.on('close', () => backend.stdin.destroy());
    const reply = await buffer(backend.stdout);
    const headerEnd = reply.indexOf('\r\n\r\n');
    const headers = Object.fromEntries(
      String(reply.subarray(0, headerEnd))
        .split('\r\n')
        .map((line) => line.split(': ')),
    );
    response
      .writeHead(parseInt(headers.Status ?? '200'), headerEnd < 0 ? {} : headers)
      .end(reply.subarray(headerEnd + 4));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  registerCleanUp(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return `http://127.0.0.1:${server.address().port}`;
}

function spawnProcess(program, args, options) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
  registerCleanUp(() => void child.kill('SIGKILL'));
  const done = new Promise((resolve) => child.on('exit', (code) => setImmediate(() => resolve({ code, log }))));
  return { child, done };
}

/**
 * The local host polls the remote only when a command requests it, and so do jobs unless `jobEnv` sets
 * RALPH_POLL_SECONDS.
 */
export async function makeActionsProject(mochaContext, { jobEnv = {}, config = {}, env = {}, ...rest } = {}) {
  const { project, github, remote } = await makePrpProject(mochaContext, {
    agent: ({ honest }) => honest(),
    ...rest,
    config: { ...config, loop: { validation: [], ...config.loop } },
    env: { ...env, RALPH_POLL_SECONDS: '3600' },
  });
  await project.expect(0, 'actions', 'init');
  project.git('add', WORKFLOW);
  project.git('commit', '-qm', 'Add the workflow');
  project.git('push', '-q', 'origin', 'main');
  const server = await serveGit(remote, github.repo, project.env);
  // A job's environment has no user configuration: no git identity, and no credentials except its token.
  const buildJobEnv = (round) => ({
    ...project.env,
    GH_TOKEN: undefined,
    HOME: createTempDir(),
    GITHUB_SERVER_URL: server,
    GITHUB_REPOSITORY: github.repo,
    GITHUB_RUN_ID: String(round.id),
    GITHUB_REF_NAME: 'main',
    ...jobEnv,
  });
  const startNextRound = () => {
    const round = github.rounds.find(({ status }) => status === 'queued');
    assert.ok(round, 'no round has been dispatched');
    return Object.assign(round, { status: 'in_progress' });
  };

  async function runRoundWithAct() {
    const round = startNextRound();
    const actEnv = { ...buildJobEnv(round), ACT_DISABLE_VERSION_CHECK: '1' };
    const githubVariables = Object.entries(actEnv).filter(([name]) => name.startsWith('GITHUB_'));
    const args = [
      ...['workflow_dispatch', '--input', `run=${round.run}`, '--secret', `GITHUB_TOKEN=${TOKEN}`],
      ...['-P', 'ubuntu-latest=-self-hosted', '--no-cache-server', '--action-offline-mode'],
      ...['--container-daemon-socket', '-', '--artifact-server-addr', '127.0.0.1', '--cache-server-addr', '127.0.0.1'],
      ...['--local-repository', `actions/setup-node@v7=${createTempDir({ 'action.yml': FAKE_SETUP_NODE })}`],
      ...githubVariables.flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ];
    const result = await spawnProcess(requireTool(mochaContext, 'act'), args, {
      cwd: project.repositoryRoot,
      env: actEnv,
    }).done;
    round.status = 'completed';
    return result;
  }

  /** `done` resolves to the job's exit code, its log and its `plans` output. */
  function startJob(round, name, { plan = '', env: extraEnv = {} } = {}) {
    const tempDirectory = createTempDir({ output: '' });
    const { steps } = parse(project.read(WORKFLOW, project.repositoryRoot)).jobs[name];
    // The steps that install programs or change kernel settings would change the machine that runs the test.
    const script = steps.flatMap(({ run = '' }) => (/\bsudo |npm install --global/.test(run) ? [] : run));
    const jobVariables = {
      TOKEN,
      GITHUB_JOB: name,
      RALPH_ROOT_RUN: round.run,
      RALPH_PLAN_RUN: plan,
      RALPH_JOB_ID: '42',
    };
    const env = {
      ...buildJobEnv(round),
      ...jobVariables,
      RUNNER_TEMP: tempDirectory,
      GITHUB_OUTPUT: path.join(tempDirectory, 'output'),
      ...extraEnv,
    };
    const { child, done } = spawnProcess('bash', ['-e', '-c', script.join('\n')], { cwd: tempDirectory, env });
    const readPlans = () => JSON.parse(/^plans=(.*)/m.exec(fs.readFileSync(env.GITHUB_OUTPUT, 'utf8'))?.[1] ?? '[]');
    return { child, done: done.then((result) => ({ ...result, plans: readPlans() })) };
  }

  async function runJobSuccessfully(...args) {
    const result = await startJob(...args).done;
    assert.equal(result.code, 0, result.log);
    return result;
  }

  async function endRound(round) {
    const result = await startJob(round, 'next').done;
    round.status = 'completed';
    return result;
  }

  /** Runs rounds until none is queued. Resolves to the number of plan jobs in each round. */
  async function runAllRounds() {
    const planCounts = [];
    while (github.rounds.some(({ status }) => status === 'queued')) {
      const round = startNextRound();
      const { plans } = await runJobSuccessfully(round, 'lead');
      await Promise.all(plans.map((plan) => runJobSuccessfully(round, 'plan', { plan })));
      await endRound(round);
      planCounts.push(plans.length);
    }
    return planCounts;
  }

  const runRemoteGit = (...args) => project.git('-C', remote, ...args);
  const readStateCommit = () => runRemoteGit('for-each-ref', '--format=%(objectname)', 'refs/ralph-actions');
  return {
    project,
    github,
    remote,
    runRemoteGit,
    readStateCommit,
    startNextRound,
    runRoundWithAct,
    startJob,
    runJobSuccessfully,
    endRound,
    runAllRounds,
  };
}
