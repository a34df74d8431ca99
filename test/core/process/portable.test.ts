// Tests processes, paths and quoting with only Node and bash's builtins: `npm run test:wine` runs these as Windows.
// Under Wine, bash hangs when it starts another program.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { buildClaudeSettings } from '../../../src/agents/claude/settings';
import { findAuthorRoots, relocateCommand } from '../../../src/plans/parsing/author-root';
import { confirmAlive, getCurrentProcessId, isAlive } from '../../../src/process/identity';
import { captureProcess, runProcess } from '../../../src/process/run';
import { quoteShell, runShell, SHELL_NAME } from '../../../src/process/shell';
import { findDescendants } from '../../../src/process/windows';
import { isInside, toPosix, writeFileAtomic } from '../../../src/util/files';
import { parseAgentConfig } from '../../support/agent-harness';
import { isRunning, waitForPid } from '../../support/process-probes';
import { createTempDir } from '../../support/temp';

const buildNodeArgv = (source, ...args) => [process.execPath, '-e', source, '--', ...args];
const SPECIAL_ARGUMENTS = [
  '',
  'a b',
  'C:\\dir\\',
  '\\\\host\\share',
  '"quoted"',
  "it's",
  '%PATH% $HOME `x` ^&|<>*',
  'é作業',
];

describe(`processes on ${process.platform}`, () => {
  it('receive their arguments and input unchanged, and return their exit code', async () => {
    const source =
      'console.error(JSON.stringify(process.argv.slice(1))); process.stdin.pipe(process.stdout); process.exitCode = 3';
    const { exitCode, stdout, stderr } = await captureProcess({
      argv: buildNodeArgv(source, ...SPECIAL_ARGUMENTS),
      cwd: createTempDir(),
      input: 'é\n',
    });
    assert.deepEqual([exitCode, stdout, JSON.parse(stderr)], [3, 'é\n', SPECIAL_ARGUMENTS]);
  });

  it('are not found when they are missing', async () => {
    assert.equal(
      (await runProcess({ argv: ['./no such program'], cwd: path.join(createTempDir(), 'gone') })).ending,
      'not-found',
    );
  });

  it('terminate on abort and on timeout', async () => {
    const [cwd, stop] = [createTempDir(), new AbortController()];
    const argv = buildNodeArgv("fs.writeFileSync('pid', String(process.pid)); setInterval(() => {}, 1000)");
    const running = runProcess({ argv, cwd, signal: stop.signal });
    const pid = await waitForPid(path.join(cwd, 'pid'));
    stop.abort();
    assert.deepEqual([(await running).ending, isRunning(pid)], ['aborted', false]);
    assert.equal((await runProcess({ argv, cwd, timeoutMs: 50 })).ending, 'timeout');
  });

  it('are detected as alive or exited', async () => {
    const { stdout } = await captureProcess({ argv: buildNodeArgv('console.log(process.pid)'), cwd: createTempDir() });
    assert.deepEqual([isAlive(getCurrentProcessId()), await confirmAlive(getCurrentProcessId())], [true, true]);
    assert.equal(isAlive({ ...getCurrentProcessId(), pid: Number(stdout) }), false);
  });

  it('are distinguished from unrelated processes in the Windows process table after their parent exits', () => {
    const rows = {
      orphan: [2, 1, 150],
      'its child': [3, 2, 900],
      'a later holder of the pid': [1, 9, 500],
      "that one's child": [4, 1, 600],
      'the child of an earlier holder': [5, 1, 50],
      "the child of the orphan's pid, from before it": [6, 2, 120],
    };
    const table = Object.entries(rows).map(([name, [pid, parent, createdAt]]) => ({ name, pid, parent, createdAt }));
    const descendants = findDescendants(table, [{ pid: 1, from: 100, until: 200 }]);
    assert.deepEqual(
      descendants.map(({ name }) => name),
      ['orphan', 'its child'],
    );
  });
});

describe(`bash on ${process.platform}`, () => {
  it('round-trips quoted values, including backslashes', async () => {
    const values = [...SPECIAL_ARGUMENTS, 'a\nb', ...(await fc.sample(fc.string(), { seed: 1, numRuns: 50 }))];
    const { stdout } = await runShell(
      `printf '%s\\0' ${values.map(quoteShell).join(' ')}`,
      { cwd: createTempDir() },
      captureProcess,
    );
    assert.deepEqual(stdout.split('\0').slice(0, -1), values);
  });

  it('prefixes its messages with the shell name, and returns its exit code', async () => {
    const { exitCode, output } = await runShell('cd no-such-folder || exit 7', { cwd: createTempDir() });
    assert.equal(exitCode, 7);
    assert.match(output, new RegExp(`^${SHELL_NAME}: .*no-such-folder`, 'm'));
  });

  it("enters the worktree for an author's unquoted Windows path", async () => {
    const worktree = path.join(createTempDir({ "my shop's/src/a.txt": '' }), "my shop's");
    const command = 'cd C:\\work\\shop\\src && test -f a.txt';
    const roots = findAuthorRoots(command, ['src/a.txt'], { name: 'shop', entries: ['src'] });
    const { exitCode, output } = await runShell(relocateCommand(command, roots, worktree), { cwd: createTempDir() });
    assert.equal(exitCode, 0, output);
  });

  it('passes the full project path to the permit hook', async () => {
    const cwd = path.join(createTempDir({ 'new shop/a.txt': '' }), 'new shop');
    const request = {
      cwd,
      config: parseAgentConfig({}),
      allowedCommands: [],
      allowedRules: [],
      writesPrpArtifacts: true,
    };
    const { command } = buildClaudeSettings(request).hooks.PermissionRequest[0].hooks[0];
    assert.doesNotMatch(command, /\\\\/);
    const [hook, policy] = [...command.matchAll(/'([^']*)'/g)].slice(1).map(([, word]) => word);
    const requestWritePermission = async (file) => {
      const input = JSON.stringify({ cwd, tool_name: 'Write', tool_input: { file_path: path.join(cwd, file) } });
      const { exitCode, output } = await runProcess({ argv: [process.execPath, hook, policy], cwd, input });
      return [exitCode, output.includes('"allow"')];
    };
    assert.deepEqual(
      [await requestWritePermission('.claude/PRPs/a.md'), await requestWritePermission('.claude/settings.json')],
      [
        [0, true],
        [0, false],
      ],
    );
  });
});

describe(`files on ${process.platform}`, () => {
  it('are tested for containment in a directory, and are named with forward slashes', () => {
    const dir = createTempDir();
    const files = ['a/b', '..a', '../b'].map((name) => path.join(dir, name));
    assert.deepEqual(
      [...files, `${dir}-2`].map((file) => isInside(dir, file)),
      [true, true, false, false],
    );
    assert.equal(toPosix(path.relative(dir, files[0])), 'a/b');
  });

  it('are replaced atomically, with no temporary file left', () => {
    const dir = createTempDir({ 'a.json': 'old' });
    writeFileAtomic(path.join(dir, 'a.json'), 'new');
    assert.deepEqual([fs.readdirSync(dir), fs.readFileSync(path.join(dir, 'a.json'), 'utf8')], [['a.json'], 'new']);
  });
});
