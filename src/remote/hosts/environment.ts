// The environment that GitHub Actions gives a job, and the job's outputs.
import fs from 'node:fs';
import path from 'node:path';
import { RalphError } from '../../util/errors';
import type { RemoteRoute } from '../transfer/state-ref';

/** With these variables, a child process could set the job's outputs or the environment of a later step. */
const WITHHELD_VARIABLES = /^(GITHUB_(OUTPUT|ENV|PATH|STATE|TOKEN)|GH_TOKEN|ACTIONS_.*)$/;

export interface JobEnvironment {
  rootId: string;
  /** Empty except in a matrix job. */
  planId: string;
  round: { id: string; attempt: number };
  url: string;
  roundUrl: string;
  /** The branch whose workflow this is. */
  branch: string;
  repositoryUrl: string;
  token: string;
  /** The shallow repository into which the workflow has fetched the state commit. */
  fetchedRepository: string;
  setOutput: (name: string, value: unknown) => void;
}

/** Reads the token from stdin, so that it is never in this process's environment. */
export function readJobEnvironment(): JobEnvironment {
  const env = { ...process.env };
  const requireVariable = (name: string): string => {
    if (env[name]) return env[name];
    throw new RalphError('usage', `${name} is not set. --job is for the workflow that \`actions init\` writes.`);
  };
  for (const name of Object.keys(env).filter((variableName) => WITHHELD_VARIABLES.test(variableName)))
    delete process.env[name];
  const repositoryUrl = `${requireVariable('GITHUB_SERVER_URL')}/${requireVariable('GITHUB_REPOSITORY')}`;
  const round = { id: requireVariable('GITHUB_RUN_ID'), attempt: Number(env.GITHUB_RUN_ATTEMPT ?? 1) };
  const roundUrl = `${repositoryUrl}/actions/runs/${round.id}`;
  return {
    rootId: requireVariable('RALPH_ROOT_RUN'),
    planId: env.RALPH_PLAN_RUN ?? '',
    round,
    url: env.RALPH_JOB_ID ? `${roundUrl}/job/${env.RALPH_JOB_ID}` : roundUrl,
    roundUrl,
    branch: requireVariable('GITHUB_REF_NAME'),
    repositoryUrl,
    token: fs.readFileSync(0, 'utf8').trim(),
    fetchedRepository: fs.realpathSync.native(path.join(requireVariable('RUNNER_TEMP'), 'ralph')),
    setOutput: (name, value) =>
      fs.appendFileSync(requireVariable('GITHUB_OUTPUT'), `${name}=${JSON.stringify(value)}\n`),
  };
}

/**
 * Only the runner's fetches and pushes get the token, only for `repositoryUrl`, and they run no hook that an agent may
 * have installed.
 */
export function buildJobRoute({ repositoryUrl, token }: JobEnvironment, cwd: string): RemoteRoute {
  const credentials = Buffer.from(`x-access-token:${token}`).toString('base64');
  const settings = [
    [`http.${repositoryUrl}.extraHeader`, `Authorization: Basic ${credentials}`],
    ['core.hooksPath', '/dev/null'],
    ['core.fsmonitor', 'false'],
    ['credential.helper', ''],
  ];
  const env = Object.fromEntries(
    settings.flatMap(([key = '', value = ''], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  );
  return {
    cwd,
    remote: repositoryUrl,
    env: { ...env, GIT_CONFIG_COUNT: String(settings.length) },
    retryPolicy: { retries: 6, minTimeout: 1000, factor: 4, maxTimeout: 180_000 },
  };
}
