// A real repository with plans and a scripted agent, controlled through CLI commands that run in this process or from
// the build.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { stringify } from 'yaml';
import { isAlive } from '../../src/process/identity';
import { layout } from '../../src/runs/journal/layout';
import { readLock } from '../../src/runs/journal/lock';
import { watchUntil } from '../../src/runs/journal/watch';
import { listDirectory, readText } from '../../src/util/files';
import { startInProcess, stopInProcessRunner } from './in-process';
import { createTempDir, registerCleanUp, waitUntil, writeFiles } from './temp';

export const CLI = path.resolve(__dirname, '../../dist/cli.js');
/** A wait times out after this long without a new journal event. */
const IDLE_TIMEOUT_MS = 120_000;

export const getPlanFixturePath = (id) => `.planning/phases/${id.split('-')[0]}-api/${id}-PLAN.md`;

/** Builds a task element. By default it lists `<plan>-<n>.txt` and verifies that the file exists. */
function buildTaskXml(id, task, number) {
  if (typeof task === 'string') return task;
  const file = `${id}-${number}.txt`;
  const {
    name = `Write ${file}`,
    files = file,
    action = 'Do it.',
    allow = '',
    verify = `<automated>test -f ${file}</automated>`,
  } = task;
  return `<task type="auto">
  <name>Task ${number}: ${name}</name>
  <files>${files}</files>
  <action>${action}</action>${allow && `\n  <allow>${allow}</allow>`}
  <verify>${verify}</verify>
</task>`;
}

export const CHECKPOINT = `<task type="checkpoint:human-verify">
  <what-built>The login page</what-built>
  <how-to-verify>Open it and log in.</how-to-verify>
  <resume-signal>Type "approved"</resume-signal>
</task>`;

/** `{ path: text }` for one plan. `tasks` is a count, or a list of task options or raw elements. */
export function buildPlanFile(id, { tasks = 1 as unknown, dependsOn = '', files = '', frontmatter = '' } = {}) {
  const list = Array.isArray(tasks) ? tasks : Array.from({ length: tasks as number }, () => ({}));
  return {
    [getPlanFixturePath(id)]: `---
depends_on: [${dependsOn}]
files_modified: [${files}]
${frontmatter}
---
<objective>Build part ${id}</objective>
<tasks>
${list.map((task, index) => buildTaskXml(id, task, index + 1)).join('\n')}
</tasks>
`,
  };
}

export const DECISION = '<task type="checkpoint:decision">\n<decision>Which store?</decision>\n</task>';

/** Builds a roadmap with one phase for each "Depends on" value in `dependsOn`. */
export const buildRoadmapFile = (...dependsOn) => ({
  '.planning/ROADMAP.md': `# Roadmap: Shop\n\n${dependsOn
    .map((dependency, index) => `- [ ] **Phase ${index + 1}: Api** - part\n`)
    .join(
      '',
    )}\n${dependsOn.map((dependency, index) => `### Phase ${index + 1}: Api\n**Goal**: Goal ${index + 1}\n**Depends on**: ${dependency}\n\n`).join('')}`,
});

export interface ProjectOptions {
  /** Files of the initial commit. */
  files?: Record<string, string | Buffer>;
  config?: Record<string, object>;
  /** Runs in the agent's process, so it can use nothing but its argument: see scripted-agent.mjs. */
  agent?: ((tools) => unknown) | string;
  name?: string;
  /** Puts the project in this subdirectory of the repository. */
  subdirectory?: string;
  env?: Record<string, string>;
  /** Runs every command through dist/cli.js or the given build, with a detached runner that a test can kill. */
  built?: boolean | string;
}

export function makeProject({
  files = {},
  config = {},
  agent,
  name = 'shop',
  subdirectory = '',
  env: extraEnv = {},
  built = false,
}: ProjectOptions = {}) {
  const root = createTempDir();
  const repositoryRoot = path.join(root, name);
  const dir = path.join(repositoryRoot, subdirectory);
  const control = path.join(root, 'control');
  const state = path.join(repositoryRoot, '.git', 'ralph-worktrees');
  writeFiles(root, {
    'home/.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n',
    'control/checkout': dir,
  });
  // A runner inhibits sleep through the system bus. A test's runner must not connect to the real bus.
  const missingBusAddress = `unix:path=${root}/no-bus`;
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_NOSYSTEM: '1',
    DBUS_SYSTEM_BUS_ADDRESS: missingBusAddress,
    ...extraEnv,
    HOME: path.join(root, 'home'),
  };
  const readOptionalFile = (directory, file) =>
    fs.existsSync(path.join(directory, file)) ? fs.readFileSync(path.join(directory, file), 'utf8') : null;

  const project = {
    root,
    repositoryRoot,
    dir,
    control,
    state,
    env,
    git: (...args) => execFileSync('git', args, { cwd: repositoryRoot, env, encoding: 'utf8', stdio: 'pipe' }).trim(),
    write: (changedFiles, directory = dir) => writeFiles(directory, changedFiles),
    read: (file, directory = dir) => readOptionalFile(directory, file),
    commit(changedFiles, message = 'Change by the user', directory = dir) {
      writeFiles(directory, changedFiles);
      project.git('-C', directory, 'add', '--', ...Object.keys(changedFiles));
      project.git('-C', directory, 'commit', '-qm', message);
    },
    setAgent: (behaviour) => writeFiles(control, { 'behaviour.js': String(behaviour) }),
    configure({ agent: agentConfig, loop, ...rest }: Record<string, object>) {
      const scripted = {
        kind: 'command',
        command: [process.execPath, path.join(__dirname, 'scripted-agent.mjs'), control],
        sandbox: false,
      };
      writeFiles(dir, {
        'ralph-worktrees.yaml': stringify({
          agent: { ...scripted, ...agentConfig },
          loop: { mutation: 'off', pipeline: false, ...loop },
          ...rest,
        }),
      });
    },
    /** Lists the input of each agent process, in order. */
    listAgentCalls: () =>
      (readOptionalFile(control, 'calls.jsonl') ?? '')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    raise: (flag) => writeFiles(control, { [flag]: '' }),
    waitUntilRaised: (flag) => project.waitUntil(() => fs.existsSync(path.join(control, flag)), `the flag ${flag}`),
    /** Resolves to the first truthy result of `probe`, which reruns when flags, agent calls or journals change. */
    waitUntil(probe, description) {
      let [lastLength, deadline] = [-1, 0];
      const runs = layout.getRunsDirectory(state);
      const listWatchedDirectories = () => [
        control,
        runs,
        ...listDirectory(runs).map((id) => layout.getRunDirectory(state, id)),
      ];
      return watchUntil(listWatchedDirectories, 100, () => {
        const length = project.countJournalLines();
        if (length !== lastLength) [lastLength, deadline] = [length, Date.now() + IDLE_TIMEOUT_MS];
        assert.ok(Date.now() < deadline, `timed out waiting for ${description}`);
        return probe() || undefined;
      });
    },

    /** Starts a command. `out` grows as it prints, and `done` resolves to its exit code and output. */
    start: (args, { cwd = dir } = {}) => (built ? project.spawn(args, { cwd }) : startInProcess(args, { cwd, env })),
    /** Like `start`, but runs dist/cli.js and returns its process as `child`. */
    spawn(args, { cwd = dir, env: extra = {} } = {}) {
      const child = spawn(process.execPath, [typeof built === 'string' ? built : CLI, ...args], {
        cwd,
        env: { ...env, ...extra },
        stdio: ['ignore', 'pipe', 'pipe'],
      });
      const out = { stdout: '', stderr: '' };
      child.stdout.on('data', (chunk) => (out.stdout += chunk));
      child.stderr.on('data', (chunk) => (out.stderr += chunk));
      registerCleanUp(() => void child.kill('SIGKILL'));
      const done = new Promise<{ code: number; stdout: string; stderr: string }>((resolve) =>
        child.on('close', (code) => resolve({ code, ...out })),
      );
      return { child, out, done };
    },
    /** Runs the CLI with `--json`. The result has the document's keys, and `run` for the first run. */
    async runCli(...args) {
      const result = await project.start([...args, '--json']).done;
      const json = JSON.parse(result.stdout);
      return { ...result, ...json, run: json.runs?.[0] };
    },
    /** Like `runCli`, and asserts that the exit code is `code`. */
    async expect(code, ...args) {
      const result = await project.runCli(...args);
      assert.equal(
        result.code,
        code,
        `${args.join(' ')} exited with ${result.code}\n${result.stderr}\n${result.run?.reason ?? ''}`,
      );
      return result;
    },
    getStatus: async (run) => (await project.runCli('status', run)).run,
    /** Rereads the status after each new event, and when the runner starts or exits, until `predicate` holds. */
    async waitUntilStatus(run, predicate, description) {
      const getProgressKey = () => `${project.countJournalLines()} ${project.findRunner()?.pid}`;
      for (;;) {
        const before = getProgressKey();
        const status = await project.getStatus(run);
        if (status && predicate(status)) return status;
        await project.waitUntil(() => getProgressKey() !== before, description);
      }
    },
    waitUntilState: (run, expectedState) =>
      project.waitUntilStatus(run, ({ state }) => state === expectedState, `${run} to be ${expectedState}`),
    waitUntilEvent: (type) =>
      project.waitUntil(() => project.listEvents().find((event) => event.type === type), `the event ${type}`),
    waitUntilPausing: () =>
      project.waitUntil(
        () => project.readJournals().join().includes('Pausing once'),
        'the pause request to be received',
      ),

    listCommitSubjects: (range) => project.git('log', '--reverse', '--format=%s', range).split('\n').filter(Boolean),
    listSavedRefs: () =>
      project.git('for-each-ref', '--format=%(refname)', 'refs/ralph-worktrees').split('\n').filter(Boolean),
    /** Returns the user-visible state of the checkout. */
    getCheckoutState: () =>
      ['rev-parse HEAD', 'symbolic-ref HEAD', 'status --porcelain -uall --ignored', 'diff HEAD', 'stash list'].map(
        (command) => project.git(...command.split(' ')),
      ),
    readJournals: () =>
      listDirectory(layout.getRunsDirectory(state)).map((id) => readText(layout.getJournalPath(state, id)) ?? ''),
    /** Lists the events on the complete lines of every journal, sorted by time. */
    listEvents: () =>
      project
        .readJournals()
        .flatMap((journal) => journal.split('\n').slice(0, -1))
        .map((line) => JSON.parse(line))
        .sort((a, b) => a.at.localeCompare(b.at)),
    countJournalLines: () => project.readJournals().join('').split('\n').length,
    findRunner: () => readLock(state).owner,
    async killRunner(signal = 'SIGKILL') {
      const runner = project.findRunner();
      if (!runner) return false;
      assert.notEqual(runner.pid, process.pid, 'To kill the runner, make the project with `built: true`.');
      try {
        process.kill(runner.pid, signal);
      } catch {
        // The runner has already exited.
      }
      await waitUntil(() => !isAlive(runner), 'the runner to end');
      return true;
    },
  };

  project.setAgent(agent ?? (({ honest }) => honest()));
  project.configure(config);
  writeFiles(dir, files);
  project.git('init', '-q', '-b', 'main');
  project.git('add', '-A');
  project.git('commit', '-qm', 'Start');
  registerCleanUp(() => stopInProcessRunner().then(() => project.killRunner('SIGTERM')));
  return project;
}

export function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).startsWith('Z');
  } catch {
    return false;
  }
}

/** Lists the live processes whose working directory is under `directory`. */
export function listProcessesUnder(directory) {
  if (process.platform !== 'linux') return [];
  return fs.readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && fs.readlinkSync(`/proc/${pid}/cwd`).startsWith(directory);
    } catch {
      return false;
    }
  });
}

export const listTaskStates = (run) => run.tasks.map((task) => task.state);
