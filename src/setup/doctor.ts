// Check Setup: verifies everything that a run needs, with a remediation for each problem.
import os from 'node:os';
import path from 'node:path';
import { listInstalledAgents } from '../agents/common/probe';
import { type Agent, resolveAgent, resolveStageAgent } from '../agents/drivers';
import { openProjectTracker } from '../client/issues';
import { AGENT_KEY_PATHS, findAgentConfig } from '../config/agents';
import { updateConfig } from '../config/edit';
import { loadConfig } from '../config/load';
import { type Config, CONFIG_FILE, configSchema } from '../config/schema';
import { runGit, tryGit } from '../git/git';
import { findRepository, getCurrentBranch } from '../git/repository';
import { requireGhVersion } from '../github/gh-cli';
import { findRoadmapRoot, listOpenPhases, readRoadmap } from '../plans/formats/gsd/roadmap/read-roadmap';
import { readPlans } from '../plans/project';
import { hasErrors } from '../plans/model/phases';
import { findProgram } from '../process/detach';
import { runShell } from '../process/shell';
import { findPlugin } from '../prp/plugin';
import { requireSandbox } from '../sandbox/sandbox';
import { getErrorMessage, RalphError, tryOrNull } from '../util/errors';
import { tryLstat } from '../util/files';
import { pluralize } from '../util/format';
import { findMissingSecrets, requireActions, WORKFLOW_PATH } from './actions';
import { describeStaleInstall } from '../verification/setup-commands';
import { type SetUpProbeResult, probeProjectCommands } from './setup-probe';

interface SetupCheck {
  name: string;
  status: 'ok' | 'warning' | 'error';
  detail: string;
  cure: string | null;
  /** Changes to the `agent` section that a frontend can apply in one step. */
  offers?: QuickFix[];
}

interface QuickFix {
  title: string;
  agent: Parameters<typeof updateConfig>[2];
}

type SetupCheckResult = Omit<SetupCheck, 'name'>;
/** `getProbeResult` starts the probe of the project's commands, once for all checks. */
type Check = (
  dir: string,
  config: Config,
  getProbeResult: () => Promise<SetUpProbeResult>,
) => SetupCheckResult | Promise<SetupCheckResult>;

const createOkResult = (detail: string): SetupCheckResult => ({ status: 'ok', detail, cure: null });
const createWarningResult = (detail: string, remediation: string): SetupCheckResult => ({
  status: 'warning',
  detail,
  cure: remediation,
});
const createErrorResult = (detail: string, remediation: string): SetupCheckResult => ({
  status: 'error',
  detail,
  cure: remediation,
});

/** Our error messages state the cause first and then the remediation. */
function toCheckResult(thrown: unknown, status: SetupCheckResult['status'] = 'error'): SetupCheckResult {
  const [, detail = getErrorMessage(thrown), remediation = null] =
    /^(.*[.)])\s+([A-Z].*)$/s.exec(getErrorMessage(thrown)) ?? [];
  return { status, detail, cure: remediation };
}

async function checkGit(dir: string): Promise<SetupCheckResult> {
  const version = await runGit(dir, ['--version']);
  const [major = 0, minor = 0] = (/(\d+)\.(\d+)/.exec(version) ?? []).slice(1).map(Number);
  return major > 2 || minor >= 38
    ? createOkResult(version)
    : createErrorResult(`${version} is too old.`, 'Install git 2.38 or later.');
}

async function checkRepository(dir: string): Promise<SetupCheckResult> {
  const { root: repositoryRoot } = await findRepository(dir);
  const branch = await getCurrentBranch(repositoryRoot);
  if ((await tryGit(repositoryRoot, ['var', 'GIT_COMMITTER_IDENT'])).exitCode === 0)
    return createOkResult(`${repositoryRoot}, on ${branch}`);
  return createErrorResult('git does not know who commits.', 'Set user.name and user.email with `git config`.');
}

async function checkBash(dir: string): Promise<SetupCheckResult> {
  const { exitCode, output } = await runShell('echo "bash $BASH_VERSION"', { cwd: dir, timeoutMs: 10_000 });
  return exitCode === 0
    ? createOkResult(output.trim())
    : createErrorResult(output.trim(), 'Checks run in bash: install it, or Git for Windows.');
}

async function checkAgent(dir: string, { driver, config }: Agent): Promise<SetupCheckResult> {
  const { ok: ready, detail, cure: remediation } = await driver.probe(config, dir);
  return { status: ready ? 'ok' : 'error', detail, cure: remediation };
}

function checkInstalledAgents(_dir: string, config: Config): SetupCheckResult {
  const others = listInstalledAgents().filter(({ name }) => name !== resolveAgent(config.agent).name);
  if (!others.length) return createOkResult('none found');
  const lines = others.map(
    ({ name, kind, command }) =>
      `${name}, \`kind: ${kind}\`${command ? ` and \`command: [${command.join(', ')}]\`` : ''}`,
  );
  return {
    status: 'ok',
    detail: others.map(({ name }) => name).join(', '),
    cure: `To use one, put this under agent in ${CONFIG_FILE}: for ${lines.join('; for ')}.`,
    offers: others.map(({ name, kind, command }) => ({ title: `Use ${name}`, agent: { kind, command, model: null } })),
  };
}

async function checkSandbox(dir: string, { agent }: Config): Promise<SetupCheckResult> {
  if (!agent.sandbox) {
    const remediation = `To keep agents away from your other files and credentials, put \`sandbox: true\` under agent in ${CONFIG_FILE}.`;
    return { ...createOkResult('off'), cure: remediation, offers: [{ title: 'Turn It On', agent: { sandbox: true } }] };
  }
  return requireSandbox(dir).then(
    () => createOkResult('on, and it starts'),
    (thrown) => ({ ...toCheckResult(thrown), offers: [{ title: 'Run Without Sandbox', agent: { sandbox: false } }] }),
  );
}

/** A check for each other program that a stage, `escalate` or `fallback` names. */
function buildOtherAgentChecks(config: Config): [string, Check][] {
  const getProgramKey = ({ config: { kind, command } }: Agent): string => JSON.stringify([kind, command]);
  const seenPrograms = new Set([getProgramKey(resolveStageAgent(config, 'task'))]);
  return AGENT_KEY_PATHS.slice(1).flatMap((keyPath) => {
    const override = findAgentConfig(config, keyPath);
    // A stage without an override uses the default agent, which may differ from the task stage's agent.
    if (!override && !keyPath.includes('stages')) return [];
    const agent = resolveAgent(config.agent, override);
    if (seenPrograms.has(getProgramKey(agent))) return [];
    seenPrograms.add(getProgramKey(agent));
    return [[`Agent (${keyPath.at(-1)})`, (dir) => checkAgent(dir, agent)]];
  });
}

function checkPlans(dir: string): SetupCheckResult {
  const plans = readPlans(dir);
  const blocked = plans.filter((plan) => !plan.done && hasErrors(plan));
  const blockedMessage = `${pluralize(blocked.length, 'plan')} cannot run, such as ${blocked[0]?.path}.`;
  if (blocked.length) return createWarningResult(blockedMessage, 'Open it to see why, or run `ralph-worktrees plans`.');
  const roadmapRoot = plans.length ? null : tryOrNull(() => findRoadmapRoot(dir));
  if (roadmapRoot) {
    const remediation =
      'An agent plans each phase when you run `ralph-worktrees run milestone`, or Ralph: Run Milestone.';
    const phaseCount = listOpenPhases(readRoadmap(dir, roadmapRoot), []).length;
    if (phaseCount)
      return {
        ...createOkResult(`no plans yet; the roadmap has ${pluralize(phaseCount, 'open phase')}`),
        cure: remediation,
      };
  }
  return createOkResult(`${pluralize(plans.length, 'plan')}, ${plans.filter((plan) => !plan.done).length} open`);
}

function reportSetUp({ setup, setUpError, denials, staleInstalls }: SetUpProbeResult): SetupCheckResult {
  if (setUpError) {
    const [message, ...outputLines] = setUpError.split('\n');
    const { detail, cure } = toCheckResult(message);
    return { status: 'error', detail: [detail, ...outputLines].join('\n'), cure };
  }
  if (denials.length) return createWarningResult(`${setup.join('; ')} succeeds, with a denial.`, denials.join(' '));
  if (staleInstalls.length)
    return createWarningResult(
      staleInstalls.map(describeStaleInstall).join(' '),
      'Update the lockfile, and commit it.',
    );
  return createOkResult(setup.join('; ') || 'none needed');
}

function reportValidation({ validation, setUpError, missingProgram }: SetUpProbeResult): SetupCheckResult {
  if (missingProgram) return toCheckResult(missingProgram);
  if (!validation.length)
    return createWarningResult(
      'No test or build command was detected.',
      `List some under loop.validation in ${CONFIG_FILE}.`,
    );
  if (!setUpError) return createOkResult(validation.join('; '));
  return createWarningResult(`The programs of ${validation.join('; ')} were not checked.`, 'Fix the set-up first.');
}

async function checkGitHub(dir: string, { prp }: Config): Promise<SetupCheckResult> {
  const program = findProgram('gh');
  try {
    if (!prp.enabled) {
      if (program) await requireGhVersion({ program, cwd: dir });
      return createOkResult(
        `gh is ${program ? '' : 'not '}installed, and needed only for pull requests, GitHub Actions and PRP`,
      );
    }
    return createOkResult(await (await openProjectTracker(dir)).checkAccess());
  } catch (error) {
    return toCheckResult(error, 'warning');
  }
}

async function checkActions(dir: string, config: Config): Promise<SetupCheckResult> {
  const repository = await findRepository(dir).catch(() => null);
  if (!repository || !tryLstat(path.join(repository.root, WORKFLOW_PATH)))
    return { ...createOkResult('not set up'), cure: 'To run with the laptop closed: `ralph-worktrees actions init`.' };
  const tracker = await openProjectTracker(dir);
  const missing = await findMissingSecrets(tracker, config);
  const secretErrors = (missing ?? []).map((name) => `There is no secret ${name}. Run \`gh secret set ${name}\`.`);
  const errors = [await requireActions(tracker).then(() => [], getErrorMessage), secretErrors].flat();
  if (errors.length) return toCheckResult(errors.join(' '), 'warning');
  return createOkResult(missing ? 'ready' : 'ready, but this account may not see whether the agent has its secret');
}

function checkPlugin(_dir: string, { prp }: Config): SetupCheckResult {
  if (!prp.enabled) return createOkResult('not needed while prp.enabled is off');
  const { plugin, warning: problem } = findPlugin(prp.pluginPath);
  return problem
    ? toCheckResult(problem, 'warning')
    : createOkResult(`${plugin?.dir}: ${Object.values(plugin?.commands ?? {}).join(', ')}`);
}

const CHECKS: Record<string, Check> = {
  Git: checkGit,
  Repository: checkRepository,
  Bash: checkBash,
  Agent: (dir, config) => checkAgent(dir, resolveStageAgent(config, 'task')),
  'Other agents': checkInstalledAgents,
  Sandbox: checkSandbox,
  Plans: checkPlans,
  'Set-up': (_dir, _config, getProbeResult) => getProbeResult().then(reportSetUp),
  Validation: (_dir, _config, getProbeResult) => getProbeResult().then(reportValidation),
  GitHub: checkGitHub,
  'GitHub Actions': (dir, config) => checkActions(dir, config).catch((thrown) => toCheckResult(thrown, 'warning')),
  'PRP plugin': checkPlugin,
};

function runChecks(
  dir: string,
  config: Config,
  { only, signal = new AbortController().signal }: { only?: string[]; signal?: AbortSignal },
): Promise<SetupCheck[]> {
  let probeResult: Promise<SetUpProbeResult> | undefined;
  const getProbeResult = (): Promise<SetUpProbeResult> => (probeResult ??= probeProjectCommands(dir, config, signal));
  const selectedChecks = [...Object.entries(CHECKS), ...buildOtherAgentChecks(config)].filter(
    ([name]) => only?.includes(name) ?? true,
  );
  return Promise.all(
    selectedChecks.map(async ([name, check]): Promise<SetupCheck> => {
      try {
        return { name, ...(await check(dir, config, getProbeResult)) };
      } catch (thrown) {
        return { name, ...toCheckResult(thrown) };
      }
    }),
  );
}

/** The checks that need no project, with the default settings. */
export function checkMachine(): Promise<SetupCheck[]> {
  return runChecks(os.homedir(), configSchema.parse({}), { only: ['Git', 'Bash', 'Agent', 'Sandbox', 'GitHub'] });
}

/** `signal` cancels the project's set-up, which may take minutes. */
export async function checkSetup(projectRoot: string, signal?: AbortSignal): Promise<SetupCheck[]> {
  let config: Config = configSchema.parse({});
  let configResult = createOkResult('valid');
  try {
    config = loadConfig(projectRoot);
  } catch (thrown) {
    configResult = createErrorResult(
      getErrorMessage(thrown),
      'Fix that line. The other checks here used the defaults.',
    );
  }
  const checks = await runChecks(projectRoot, config, { signal });
  if (signal?.aborted) throw new RalphError('cancelled', 'The check was cancelled.');
  return [{ name: 'Config', ...configResult }, ...checks];
}
