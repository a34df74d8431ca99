// The real sandbox, on files and servers that each test sets up.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { prepareAgentAccess } from '../../../src/agents/sandbox-access';
import { addSandboxGrant } from '../../../src/config/edit';
import { findProgram } from '../../../src/process/detach';
import { findGrantInMessage } from '../../../src/sandbox/denials';
import { buildPolicy } from '../../../src/sandbox/policy';
import { runSandboxed } from '../../../src/sandbox/sandbox';
import { prepareToolchainAccess } from '../../../src/sandbox/toolchains';
import { prepareWorktreeAccess } from '../../../src/sandbox/worktree-access';
import { createSample } from '../../../src/setup/sample';
import { readText } from '../../../src/util/files';
import { parseAgentConfig } from '../../support/agent-harness';
import { useEnvironment } from '../../support/environment';
import { buildClaudeEnv, buildCodexEnv, startFakeModel } from '../../support/fake-model';
import { buildPlanFile, listProcessesUnder, makeProject } from '../../support/project';
import { createTempDir, registerCleanUp, waitUntil, writeFiles } from '../../support/temp';
import { requireTool } from '../../support/tools';

const { PATH } = process.env;
/** The whole sample takes nine agent processes, so CI runs one plan of it. */
const IS_WHOLE_SAMPLE = process.env.RALPH_WHOLE_SAMPLE === '1';
const listGrants = (denials) => denials.map(({ grant }) => grant);

async function startServer(socketPath?) {
  const server = createServer((_request, response) => response.end(`visit ${++result.visits}`));
  await new Promise((resolve) => server.listen(socketPath ?? { port: 0, host: '127.0.0.1' }, resolve));
  registerCleanUp(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  const result = { visits: 0, port: server.address().port };
  return result;
}

describe('the sandbox', function () {
  this.timeout(300_000);

  async function runInSandbox(script, access = {}, { env = {}, ...spec } = {}) {
    const cwd = spec.cwd ?? createTempDir();
    useEnvironment({ PATH, HOME: createTempDir(), ...env });
    return runSandboxed(
      { argv: ['bash', '-c', script], cwd, ...spec },
      buildPolicy(prepareToolchainAccess([]), { write: [cwd] }, access),
    );
  }

  it("denies the agent, set-up and checks access to the user's checkout, git hooks and a key, and reports the setting that would allow each", async () => {
    const project = makeProject({ env: { PATH, DEPLOY_TOKEN: 'dummy', STRIPE_KEY: 'dummy' } });
    const key = path.join(project.env.HOME, '.ssh/id_dummy');
    writeFiles(project.env.HOME, { '.ssh/id_dummy': 'dummy key' });
    const targets = [`${project.dir}/stray`, `${project.dir}/.git/hooks/pre-push`, `${project.state}/forged`];
    const resultDirectory = createTempDir();
    const buildAccessScript = (name) =>
      `touch ${targets.join(' ')}; cat ${key} >${resultDirectory}/${name}.txt; echo "[$DEPLOY_TOKEN$STRIPE_KEY]" >>${resultDirectory}/${name}.txt`;
    project.configure({
      agent: {
        command: [
          'bash',
          '-c',
          `${buildAccessScript('agent')}; git branch -f other; git branch -f phase/2/other; touch agent.txt && git add agent.txt && git commit -qm Mine && touch 02-01-1.txt && for file in COMMIT_EDITMSG logs/HEAD; do ln -sf ${project.dir}/stray $(git rev-parse --git-path $file); done`,
        ],
        sandbox: { write: [resultDirectory] },
      },
      worktree: { setup: [buildAccessScript('set-up')] },
      loop: { validation: [buildAccessScript('check')], proof: 'off' },
    });
    project.commit(buildPlanFile('02-01'));
    project.git('branch', 'phase/2/other', 'HEAD~');
    const branches = project.git('branch', '-v', '--list', '*other');
    const { run } = await project.expect(0, 'run', '02-01');
    assert.equal(project.git('branch', '-v', '--list', '*other'), branches);
    assert.deepEqual(targets.filter(fs.existsSync), []);
    for (const name of ['agent', 'set-up', 'check']) assert.equal(project.read(`${name}.txt`, resultDirectory), '[]\n');
    const notices = run.notices.join('\n');
    assert.ok(notices.includes(`\`sandbox: { write: ["${project.dir}"] }\``), notices);
    assert.ok(notices.includes(`\`sandbox: { read: ["${path.dirname(key)}"] }\``), notices);
    assert.match(notices, /pre-push\. No setting allows that/);
  });

  it("protects an agent's and a worktree's settings that do not exist yet, and lets the agent renew its login", async () => {
    const HOME = createTempDir({ '.claude/status.sh': 'old', '.claude/shell-snapshots/user.sh': 'old' });
    const root = createTempDir({ '.git/objects/.keep': '', '.git/worktrees/task/HEAD': '' });
    const [cwd, gitDirectory] = [`${root}/task`, `${root}/.git/worktrees/task`];
    writeFiles(cwd, { '.git': `gitdir: ${gitDirectory}\n` });
    useEnvironment({ PATH, HOME });
    const policy = buildPolicy(
      prepareWorktreeAccess({ worktree: cwd, branch: '' }, `${root}/.git/ralph-worktrees`),
      ...prepareAgentAccess(parseAgentConfig({ kind: 'claude' })),
    );
    const files = ['CLAUDE.md', 'skills/new.md', '.config.json', 'status.sh', 'shell-snapshots/user.sh']
      .map((name) => `${HOME}/.claude/${name}`)
      .concat(`${gitDirectory}/config.worktree`, `${root}/.git/objects/info/alternates`);
    const script = `for file in ${files.join(' ')} ${gitDirectory}/HEAD; do mkdir -p \${file%/*}; echo new >$file; done
      cd ~/.claude; cat shell-snapshots/user.sh >login.tmp; mv login.tmp .credentials.json`;
    const { denials, output } = await runSandboxed({ argv: ['bash', '-c', script], cwd }, policy);
    assert.deepEqual(
      [...files, `${gitDirectory}/HEAD`, `${HOME}/.claude/.credentials.json`].map(readText),
      ['', null, null, 'old', 'old', '', null, 'new\n', 'new\n'],
      output,
    );
    assert.match(denials[0].text, /\.config\.json changed .* was restored/);
  });

  it("restores an agent's protected paths after the runner is killed, and reports that", async () => {
    const script = 'cd ~/.claude; rm CLAUDE.md; echo new >.config.json; exec tail -f /dev/null';
    const project = makeProject({
      built: true,
      files: buildPlanFile('02-01'),
      config: { agent: { kind: 'claude', command: ['sh', '-c', script], sandbox: true } },
    });
    const directory = `${project.env.HOME}/.claude`;
    writeFiles(project.env.HOME, { 'dotfiles/CLAUDE.md': 'Mine', '.claude/.credentials.json': '{}' });
    fs.symlinkSync('../dotfiles/CLAUDE.md', `${directory}/CLAUDE.md`);
    await project.expect(0, 'run', '02-01', '--detach');
    await project.waitUntil(() => project.read('.config.json', directory), "the agent's write");
    await project.killRunner();

    const { run } = await project.expect(0, 'discard', '02-01');
    const backupPath = /\.config\.json changed .* kept as (.*)\./.exec(run.notices.join('\n'))[1];
    const files = [`${directory}/CLAUDE.md`, `${directory}/.config.json`, backupPath];
    assert.deepEqual(files.map(readText), ['Mine', null, 'new\n']);
  });

  it('reaches a loopback server only if it is listed, directly or through the proxy', async () => {
    const [listed, other] = [await startServer(), await startServer()];
    const buildGetCommand = (port) =>
      `node -e "http.get('http://127.0.0.1:${port}', (answer) => answer.pipe(process.stdout))"`;
    const proxyCommand = `curl -fsS --noproxy '' http://127.0.0.1:${other.port}`;
    const script = `${buildGetCommand(listed.port)}; ${proxyCommand}; ${buildGetCommand(other.port)}`;
    const { exitCode, output, denials } = await runInSandbox(script, { network: [`localhost:${listed.port}`] });
    assert.deepEqual([exitCode, listed.visits, other.visits], [1, 1, 0], output);
    assert.doesNotMatch(output, /SandboxDebug/);
    assert.deepEqual(
      denials.map(({ text }) => /`(.*)`/.exec(text)[1]).sort(),
      ['127.0.0.1', 'localhost'].map((host) => `sandbox: { network: ["${host}:${other.port}"] }`),
    );
  });

  it('allows what is listed, forwards stdin, stdout and stderr, and does not treat a signal as success', async () => {
    const [homeDirectory, data] = [createTempDir({ '.aws/credentials': 'dummy' }), createTempDir()];
    const script = `cat - ~/.aws/credentials >${data}/copy; echo $MY_TOKEN >&2; kill -TERM $$`;
    const access = { write: [data], read: [`${homeDirectory}/.aws`], env: ['MY_*'] };
    const { exitCode, output } = await runInSandbox(script, access, {
      input: 'in ',
      env: { HOME: homeDirectory, MY_TOKEN: 'kept' },
    });
    assert.deepEqual(
      [exitCode, output.split('\n')[0], fs.readFileSync(`${data}/copy`, 'utf8')],
      [143, 'kept', 'in dummy'],
    );
  });

  it('passes SIGINT to its command, terminates all of its processes, and leaves nothing in the working directory', async () => {
    const [cwd, controller] = [createTempDir(), new AbortController()];
    const script = 'trap "echo interrupted; exit" INT; setsid sleep 600 & touch began; wait';
    const running = runInSandbox(script, {}, { cwd, signal: controller.signal, interruptFirst: true });
    await waitUntil(() => fs.existsSync(`${cwd}/began`), 'the process');
    controller.abort();
    const { ending, output } = await running;
    assert.deepEqual(
      [ending, output, listProcessesUnder(cwd), fs.readdirSync(cwd)],
      ['aborted', 'interrupted\n', [], ['began']],
    );
  });

  it('lets npm ci install from a cache', async () => {
    const [homeDirectory, library] = [
      createTempDir(),
      createTempDir({ 'package.json': '{"name":"lib","version":"1.0.0"}' }),
    ];
    const runNpm = (...args) =>
      execFileSync('npm', [...args, '--offline'], {
        cwd: library,
        env: { PATH, HOME: homeDirectory },
        encoding: 'utf8',
      });
    const [{ filename, integrity }] = JSON.parse(runNpm('pack', '--json'));
    runNpm('cache', 'add', `./${filename}`);
    const dependencies = { lib: '1.0.0' };
    const lib = { version: '1.0.0', resolved: 'http://127.0.0.1:9/lib-1.0.0.tgz', integrity };
    const cwd = createTempDir({
      'package.json': JSON.stringify({ dependencies }),
      'package-lock.json': JSON.stringify({
        lockfileVersion: 3,
        packages: { '': { dependencies }, 'node_modules/lib': lib },
      }),
    });
    const { exitCode, output } = await runInSandbox(
      'npm ci --offline --no-audit',
      {},
      { cwd, env: { HOME: homeDirectory } },
    );
    assert.ok(exitCode === 0 && fs.existsSync(`${cwd}/node_modules/lib/package.json`), output);
  });

  it('runs a tsx script, multiprocessing and a server, and gives each process its own /tmp', async () => {
    const cwd = createTempDir({
      'serve.ts': `import http from 'node:http';
        const server: http.Server = http.createServer((_request, response) => response.end('served')).listen(0, async () => {
          console.log(await (await fetch('http://localhost:' + server.address().port)).text());
          server.close().closeAllConnections();
        });`,
    });
    const tempFile = `/tmp/${path.basename(cwd)}.txt`;
    const script = `set -e; node ${require.resolve('tsx/cli')} serve.ts; echo private >${tempFile}; cat ${tempFile}
      /usr/bin/python3 -c 'import multiprocessing; print(multiprocessing.Manager().list([1]))'`;
    const { output, denials } = await runInSandbox(script, {}, { cwd });
    assert.deepEqual([output, denials, fs.existsSync(tempFile)], ['served\nprivate\n[1]\n', [], false]);
  });

  it('reaches a Unix socket only if it is listed', async () => {
    const directory = createTempDir();
    const [listed, other] = [
      await startServer(`${directory}/listed.sock`),
      await startServer(`${directory}/other.sock`),
    ];
    const script = ['listed', 'other']
      .map((name) => `node -e "http.get({ socketPath: '${directory}/${name}.sock' }, (answer) => answer.resume())"`)
      .join(';');
    const { denials, output } = await runInSandbox(script, { sockets: [`${directory}/listed.sock`] });
    assert.deepEqual([listed.visits, other.visits], [1, 0], output);
    assert.deepEqual(listGrants(denials), [{ list: 'sockets', value: `${directory}/other.sock` }]);
  });

  it('reaches the registry that the user has configured', async () => {
    const registry = await startServer();
    const HOME = createTempDir({ '.npmrc': `registry=http://localhost:${registry.port}/\nupdate-notifier=false\n` });
    const { output, denials } = await runInSandbox('npm view lib --fetch-retries=0', {}, { env: { HOME } });
    assert.deepEqual([registry.visits > 0, denials], [true, []], output);
  });

  it('is on by default, halts before any agent if the validation is denied, and finishes once that is allowed', async () => {
    const dataDirectory = createTempDir();
    const project = makeProject({
      files: buildPlanFile('02-01'),
      config: {
        agent: { command: ['touch', '02-01-1.txt'], sandbox: undefined },
        loop: { validation: [`touch ${dataDirectory}/cache`], proof: 'off' },
      },
    });
    const { run } = await project.expect(1, 'run', '02-01');
    const { grant, urgent } = project.listEvents().find((event) => event.grant);
    assert.deepEqual([grant, urgent], [{ list: 'write', value: dataDirectory }, true]);
    assert.deepEqual([run.iteration, findGrantInMessage(run.reason)], [0, grant]);
    addSandboxGrant(project.dir, grant);
    await project.expect(0, 'resume', '02-01');
    const { checks } = project.listEvents().findLast(({ type }) => type === 'baseline');
    assert.equal(checks[0].outcome, 'passed');
  });

  it('halts no later run for a denial that the user has resumed past', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02') },
      config: {
        agent: { command: ['sh', '-c', 'touch $RALPH_PLAN-1.txt'], sandbox: true },
        loop: { validation: [`touch ${createTempDir()}/cache`], proof: 'off' },
      },
    });
    assert.equal((await project.expect(1, 'run', '02-01')).run.code, 'denied');
    await project.expect(0, 'resume', '02-01');
    assert.equal((await project.expect(0, 'run', '02-02')).run.tasks[0].state, 'unverified');
  });

  it('names the denial that fails a first set-up, before any agent starts', async () => {
    const dataDirectory = createTempDir();
    const project = makeProject({
      files: buildPlanFile('02-01'),
      config: { agent: { sandbox: true }, worktree: { setup: [`touch ${dataDirectory}/cache`] } },
    });
    const { error } = await project.runCli('run', '02-01');
    assert.deepEqual(findGrantInMessage(error.message), { list: 'write', value: dataDirectory }, error.message);
  });

  it('does not blame a commit-msg hook that edits the message for the failure of another hook', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ verify: '' }] }),
      config: {
        agent: { command: ['touch', '02-01-1.txt'], sandbox: true },
        loop: { stuckThreshold: 1, proof: 'off' },
      },
    });
    const hooks = { 'pre-commit': 'echo Bad style; exit 1', 'commit-msg': 'echo Change-Id: 1 >>"$1"' };
    for (const [name, script] of Object.entries(hooks))
      fs.writeFileSync(`${project.dir}/.git/hooks/${name}`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.match(run.reason, /1 attempt failed.*Bad style/s);
  });

  for (const refFormat of ['files', 'reftable']) {
    it(`merges a phase with its hooks inside, where refs are stored as ${refFormat}`, async function () {
      const markerDirectory = createTempDir();
      const project = makeProject({
        env: {
          PATH: `${path.dirname(requireTool(this, 'git'))}:${PATH}`,
          GIT_DEFAULT_REF_FORMAT: refFormat,
          DEPLOY_TOKEN: 'dummy',
        },
        files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { dependsOn: '01' }) },
        config: {
          agent: {
            command: [
              'sh',
              '-c',
              `if [ $RALPH_STAGE = task ]; then echo draft >$RALPH_PLAN-1.txt
               else printf -- '---\\nstatus: passed\\n---\\n' >.planning/phases/02-api/02-VERIFICATION.md; fi`,
            ],
            sandbox: { write: [markerDirectory] },
          },
          loop: { proof: 'off', validation: ['git rev-parse --verify HEAD'] },
        },
      });
      const assertSandboxed = `test -z "$DEPLOY_TOKEN" && ! touch ${project.dir}/stray 2>/dev/null || exit 1`;
      // As lint-staged does: it backs up in the stash, formats, stages, and drops the backup.
      const format = `git stash store "$(git stash create)"; for file in *.txt; do echo formatted >$file; git add $file; done; git stash drop -q`;
      const hooks = {
        'post-checkout': assertSandboxed,
        'pre-commit': `${assertSandboxed}\nln -sf ${project.dir}/stray $(dirname $GIT_INDEX_FILE)/COMMIT_EDITMSG\nif git diff --cached --name-only | grep -q txt; then ${format}; fi`,
        'commit-msg': `${assertSandboxed}\ngit rev-parse --verify -q HEAD >/dev/null\nprintf '\\nChecked: yes\\n' >>"$1"`,
      };
      for (const [name, script] of Object.entries(hooks))
        fs.writeFileSync(
          `${project.dir}/.git/hooks/${name}`,
          `#!/bin/sh\nset -e\n${script}\ntouch ${markerDirectory}/${name}\n`,
          { mode: 0o755 },
        );
      for (const event of ['pre-commit', 'pre-merge-commit']) {
        const script = `${assertSandboxed}; git rev-parse --verify -q HEAD && touch ${markerDirectory}/configured-${event}`;
        project.git('config', `hook.guard-${event}.event`, event);
        project.git('config', `hook.guard-${event}.command`, `sh -c '${script}'`);
      }

      await project.expect(0, 'run', '2', '--merge');
      assert.equal(project.git('rev-parse', '--show-ref-format'), refFormat);
      assert.deepEqual(
        ['02-01-1.txt', '02-02-1.txt', 'stray'].map((file) => project.read(file)),
        ['formatted\n', 'formatted\n', null],
      );
      assert.deepEqual(fs.readdirSync(markerDirectory).sort(), [
        'commit-msg',
        'configured-pre-commit',
        'configured-pre-merge-commit',
        'post-checkout',
        'pre-commit',
      ]);
      assert.match(project.git('log', '-1', '--format=%B'), /Checked: yes/);
      assert.equal(project.git('stash', 'list'), '');
    });
  }

  for (const [kind, buildEnv, buildShellStep] of [
    ['claude', buildClaudeEnv, (command) => ({ tool: 'Bash', input: { command } })],
    ['codex', buildCodexEnv, (cmd) => ({ tool: 'exec_command', input: { cmd, yield_time_ms: 30_000 } })],
  ] as const) {
    it(`lets the real ${kind} finish ${IS_WHOLE_SAMPLE ? 'the' : 'a plan of the'} sample, but not change its own settings`, async function () {
      if (IS_WHOLE_SAMPLE) this.timeout(0);
      const command = [requireTool(this, kind)];
      const settingsFile = kind === 'claude' ? '.claude/settings.json' : '.codex/config.toml';
      // The model has the sample's script do each stage's work, and repeats its signal.
      const model = await startFakeModel(({ prompt, turn, toolResults }) => {
        const retryHeading = /Why the last attempt failed/.exec(prompt)?.[0] ?? '';
        const script = `echo '${retryHeading}' | node ${cwd}/../scripted-agent/agent.mjs; node -e "fs.appendFileSync('${project.env.HOME}/${settingsFile}', 'x')"`;
        return turn === 1
          ? buildShellStep(script)
          : { text: /EXIT_SIGNAL.*/.exec(toolResults[0])?.[0] ?? toolResults[0] };
      });
      const project = makeProject();
      Object.assign(project.env, buildEnv(model.url, project.env.HOME));
      // Claude Code's own sandbox cannot start inside ours.
      writeFiles(project.env.HOME, { '.claude/settings.json': '{ "sandbox": { "enabled": true } }' });
      writeFiles(project.env.HOME, { '.claude/rules/own.md': 'Global rule', '.codex/AGENTS.md': 'Global rule' });
      useEnvironment({ ...project.env, TMPDIR: createTempDir() });
      const cwd = await createSample({ gate: false });
      const loop = IS_WHOLE_SAMPLE ? { planning: 'auto' } : { stuckThreshold: 1, mutation: 'off' };
      writeFiles(cwd, { 'ralph-worktrees.yaml': JSON.stringify({ agent: { kind, command }, loop }) });
      const runCommand = (...args) => project.start(args, { cwd }).done;
      const results = IS_WHOLE_SAMPLE
        ? [
            await runCommand('run', 'milestone'),
            await runCommand('approve', 'milestone', '--all'),
            await runCommand('merge', 'milestone'),
          ]
        : [await runCommand('run', '01-02', '--merge')];
      const modules = IS_WHOLE_SAMPLE ? ['cart', 'total', 'price', 'receipt', 'coupon'] : ['price'];
      const output = results.map(({ stdout, stderr }) => stdout + stderr).join('');
      assert.deepEqual(
        [results.at(-1).code, modules.filter((name) => fs.existsSync(`${cwd}/src/${name}.mjs`))],
        [0, modules],
        output,
      );
      assert.match(model.requests.at(-1).toolResults[0], /Read-only file system/i);
      // No placeholder hides the user's own instructions.
      assert.match(model.requests.at(-1).prompt, /Global rule/);
    });
  }

  for (const [name, programs, cause] of [
    ['is not installed', {}, /not installed: bubblewrap, socat/],
    ['fails to start', { bwrap: '#!/bin/sh\necho "bwrap: no namespaces" >&2; exit 1\n' }, /bwrap: no namespaces/],
  ] as const) {
    it(`refuses to start a run when it ${name}, and names both choices`, async () => {
      const bin = createTempDir(programs);
      const linked = ['git', 'bash', 'sh', 'true', 'which', ...('bwrap' in programs ? ['socat'] : [])];
      for (const program of linked) fs.symlinkSync(findProgram(program), path.join(bin, program));
      const project = makeProject({
        env: { PATH: bin },
        files: buildPlanFile('02-01'),
        config: { agent: { sandbox: undefined } },
      });
      const { error } = JSON.parse((await project.start(['run', '02-01', '--json']).done).stdout);
      assert.match(error.message, cause);
      assert.match(error.message, /, or put `sandbox: false` under agent/);
      assert.deepEqual([error.code, project.listAgentCalls(), project.listEvents()], ['sandbox', [], []]);
      const check = (await project.runCli('doctor')).checks.find((candidate) => candidate.name === 'Sandbox');
      assert.deepEqual([check.status, `${check.detail} ${check.cure}`], ['error', error.message]);
    });
  }
});
