import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Output } from '../../../src/cli/output';
import { readBlobs } from '../../../src/git/objects';
import { findOverlay } from '../../../src/planning/overlay/copy-overlay';
import { ensurePythonEnvironment } from '../../../src/verification/setup-commands';
import { buildWorktreeEnvironment } from '../../../src/worktrees/environment';
import { createPythonEnvironment } from '../../../src/worktrees/python';
import { useEnvironment } from '../../support/environment';
import { buildPlanFile, isRunning, makeProject } from '../../support/project';
import { createTempDir, writeFiles } from '../../support/temp';

const { signal } = new AbortController();

function makeWorkingCopy(files) {
  const root = createTempDir(files);
  return { checkout: path.join(root, 'shop'), worktree: path.join(root, 'shop-1'), subfolder: '' };
}

describe('a worktree as a working copy', () => {
  it('gets ignored instructions and what .worktreeinclude lists, and nothing else', async () => {
    const ignore = 'CLAUDE*.md\nAGENTS.md\n.claude/\nnode_modules/\n*.env\n';
    const project = makeProject({
      subdirectory: 'app',
      files: { '../.gitignore': ignore, '../.worktreeinclude': '\ufefflocal.env\r\nnotes.txt\r\n' },
    });
    const expected = ['../CLAUDE.md', '.claude/rules/money.md', 'CLAUDE.local.md', 'api/AGENTS.md', 'config/local.env'];
    const others = ['.claude/settings.local.json', 'node_modules/dep/CLAUDE.md', 'config/other.env', 'notes.txt'];
    project.write(Object.fromEntries([...expected, ...others].map((file) => [file, 'x'])));
    assert.deepEqual((await findOverlay(project.repositoryRoot, 'app', [])).files.sort(), expected);
  });

  it('has variables that point at it, and not at the checkout', () => {
    const workingCopy = makeWorkingCopy({ 'shop-1/tsconfig.json': '' });
    const [resolveInCheckout, resolveInWorktree] = [workingCopy.checkout, workingCopy.worktree].map(
      (root) => (file) => path.join(root, file),
    );
    const joinPathList = (...entries) => entries.join(path.delimiter);
    const unchanged = {
      KEY_FILE: resolveInCheckout('key.json'),
      HOME: workingCopy.checkout,
      NODE_PATH: `${workingCopy.checkout}-lib`,
    };
    const env = {
      ...unchanged,
      PATH: joinPathList(resolveInCheckout('bin'), '/bin'),
      PYTHONPATH: resolveInCheckout('src'),
      TS_NODE_PROJECT: resolveInCheckout('tsconfig.json'),
    };
    assert.deepEqual(buildWorktreeEnvironment(workingCopy, env), {
      PATH: joinPathList(resolveInWorktree('bin'), resolveInCheckout('bin'), '/bin'),
      PYTHONPATH: resolveInWorktree('src'),
      TS_NODE_PROJECT: resolveInWorktree('tsconfig.json'),
    });
  });

  it('activates the Python environment of a nested component, unless a package manager owns it', () => {
    const workingCopy = makeWorkingCopy({
      'shop-1/services/api/.venv/pyvenv.cfg': '',
      'shop-1/worker/.venv/pyvenv.cfg': '',
      'shop-1/worker/uv.lock': '',
    });
    const expected = path.join(workingCopy.worktree, 'services/api/.venv');
    assert.deepEqual(buildWorktreeEnvironment(workingCopy, {}), { VIRTUAL_ENV: expected });
  });

  it("imports its own Python code, with the packages and scripts of the user's environment", async function () {
    const workingCopy = makeWorkingCopy({
      'shop/lib/till.py': 'WHOSE = "theirs"',
      'shop-1/lib/till.py': 'WHOSE = "ours"',
    });
    const venv = path.join(workingCopy.checkout, '.venv');
    if (spawnSync('python3', ['-m', 'venv', '--without-pip', venv]).status !== 0 && !process.env.CI) this.skip();
    const packagesDirectory = path.join(venv, 'lib', fs.readdirSync(path.join(venv, 'lib'))[0], 'site-packages');
    writeFiles(packagesDirectory, { 'dep.py': '', '__editable__.till.pth': `${workingCopy.checkout}/lib\n` });
    fs.writeFileSync(path.join(venv, 'bin', 'whose'), `#!${venv}/bin/python\nimport dep, till\nprint(till.WHOSE)`, {
      mode: 0o755,
    });
    await createPythonEnvironment(workingCopy, signal);
    const active = { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${process.env.PATH}` };
    const runWhoseScript = (env) => String(execFileSync('whose', { env })).trim();
    assert.deepEqual(
      [runWhoseScript(active), runWhoseScript({ ...active, ...buildWorktreeEnvironment(workingCopy, active) })],
      ['theirs', 'ours'],
    );
  });

  it("gets its own pip if set-up installs with pip, even if the user's Python is no virtual environment", async function () {
    if (spawnSync('python3', ['-m', 'venv', '--help']).status !== 0 && !process.env.CI) this.skip();
    const workingCopy = makeWorkingCopy({
      'shop/README.md': '',
      'shop-1/fake/pip/__init__.py': '',
      'shop-1/fake/pip/__main__.py': 'import sys\nprint(sys.prefix, *sys.argv[1:])',
    });
    const venv = path.join(workingCopy.worktree, '.venv');
    await ensurePythonEnvironment(workingCopy, ['npm ci', 'pip install --user ruff'], signal);
    assert.equal(fs.existsSync(venv), false);
    const userBase = createTempDir({ 'bin/.keep': '', 'pipx/.keep': '' });
    const python = String(execFileSync('python3', ['-c', 'import sys; print(sys.executable)'])).trim();
    fs.symlinkSync(python, `${userBase}/pipx/python`);
    for (const [name, program] of Object.entries({ 'user-tool': python, 'pipx-tool': `${userBase}/pipx/python` }))
      fs.writeFileSync(`${userBase}/bin/${name}`, `#!${program}\nimport sys; print(sys.prefix)\n`, { mode: 0o755 });
    useEnvironment({ ...process.env, PYTHONUSERBASE: userBase });
    await ensurePythonEnvironment(workingCopy, ['pip install --require-virtualenv ruff'], signal);
    const env = {
      ...process.env,
      ...buildWorktreeEnvironment(workingCopy),
      PYTHONPATH: path.join(workingCopy.worktree, 'fake'),
    };
    assert.equal(String(execFileSync('pip', ['show'], { env })).trim(), `${venv} show`);
    assert.equal(String(execFileSync('user-tool', { env })).trim(), venv);
    assert.equal(fs.existsSync(`${venv}/bin/pipx-tool`), false);
  });

  it('is made with git-crypt and core.safecrlf, and shows none of our generated files as changes', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: ({ write }) => write('02-01-1.txt', 'done\r\n'),
    });
    const filter = 'test -f "$(git rev-parse --git-dir)/git-crypt/key" && tr a-z n-za-m';
    const settings = { 'filter.crypt.smudge': filter, 'filter.crypt.clean': filter, 'filter.crypt.required': 'true' };
    for (const setting of Object.entries(settings)) project.git('config', ...setting);
    project.write({ '.git/git-crypt/key': '' });
    project.commit({ '.gitattributes': 'vault filter=crypt\n', vault: 'plain' });
    for (const key of ['core.autocrlf', 'core.safecrlf']) project.git('config', key, 'true');
    const { run } = await project.expect(0, 'run', '02-01');
    assert.equal(project.read('vault', run.worktree), 'plain');
    assert.doesNotMatch(project.git('-C', run.worktree, 'status', '--porcelain', '-uall'), /ralph|LOOP-STATE/);
  });

  it('can be stopped while a post-checkout hook hangs', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    const hook = `#!/bin/sh\ncd "${project.control}"; echo $$ > draft; mv draft hook; exec sleep 600\n`;
    fs.writeFileSync(path.join(project.repositoryRoot, '.git/hooks/post-checkout'), hook, { mode: 0o755 });
    const running = project.runCli('run', '02-01');
    await project.waitUntilRaised('hook');
    await project.expect(0, 'stop', '02-01');
    assert.deepEqual([(await running).code, isRunning(Number(project.read('hook', project.control)))], [4, false]);
  });
});

describe('content from a worktree', () => {
  it('is not read beyond the size limit', async () => {
    const project = makeProject({ files: { small: 'abc', large: 'abcdef' } });
    const blobs = await readBlobs(project.repositoryRoot, ['HEAD:large', 'HEAD:absent', 'HEAD:small'], 5);
    assert.deepEqual(blobs, [null, null, Buffer.from('abc')]);
  });

  it('sends no control sequences to the terminal', () => {
    const text = 'a\x1b]0;title\x07 \x1bPq\x1b\\ \x1b\x1b[0m[2J \b\r\x9b\u202e z';
    const written = [];
    const stream = { write: (chunk) => written.push(chunk) };
    const output = new Output(true, { stdout: stream, stderr: stream } as never);
    output.printJson({ text });
    output.printProgress(text);
    output.reportError(new Error(text));
    assert.doesNotMatch(written.join(), /[^\P{Cc}\n]|\u202e/u);
    assert.deepEqual(JSON.parse(written[0]), { text });
  });
});
