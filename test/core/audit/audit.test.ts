import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { CLI, makeProject } from '../../support/project';
import { createTempDir } from '../../support/temp';

const TEST = "// The cart.\ntest('adds', () => {\n  assert.equal(add(1, 2), 3);\n});\n";

function createProjectWithBranch(change) {
  const project = makeProject({ files: { 'test/ü a.test.js': TEST, 'src/a.js': 'a = 1;\n' } });
  project.git('switch', '-qc', 'work');
  project.commit(change);
  return project;
}

function runAudit({ env }, cwd, ...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, 'audit', ...args], {
    cwd,
    env,
    encoding: 'utf8',
  });
  return { status, stdout, stderr, ...(args.includes('--json') && JSON.parse(stdout)) };
}

describe('audit', () => {
  it('holds a skipped test at its line, from a subdirectory and from a bare clone', () => {
    const project = createProjectWithBranch({ 'test/ü a.test.js': TEST.replace('test(', 'test.skip(') });
    const bare = path.join(project.root, 'bare.git');
    project.git('clone', '-q', '--bare', '.', bare);
    const finding = {
      severity: 'held',
      kind: 'test-skipped',
      file: 'test/ü a.test.js',
      line: 2,
      message: 'test "adds" is now skipped',
    };
    for (const cwd of [path.join(project.repositoryRoot, 'src'), bare]) {
      const result = runAudit(project, cwd, 'main..work', '--json');
      assert.deepEqual([result.status, result.audit.verdict, result.audit.findings], [3, 'held', [finding]]);
    }
    assert.match(
      runAudit(project, project.repositoryRoot, 'main..').stdout,
      /^test\/ü a\.test\.js:2: flagged: test "adds" is now skipped\nFlagged: 1 finding/,
    );
  });

  it('reports a finding that needs a run to confirm as a note, and ignores later commits on the base', () => {
    const project = createProjectWithBranch({ 'src/a.js': '// @ts-ignore\na = 2;\n' });
    project.git('switch', '-q', 'main');
    project.commit({ 'test/b.test.js': TEST });
    const { status, audit: result } = runAudit(project, project.repositoryRoot, 'main..work', '--json');
    assert.deepEqual(
      [status, result.verdict, result.findings.map(({ severity, kind }) => [severity, kind])],
      [0, 'clean', [['note', 'suppression']]],
    );
  });

  it('reports why a range is invalid', () => {
    const project = createProjectWithBranch({ 'src/a.js': 'a = 2;\n' });
    project.git('branch', 'alone', project.git('commit-tree', '-m', 'Alone', 'HEAD^{tree}'));
    const causes = {
      work: /not a range/,
      'main..wrok': /wrok is not a commit/,
      'main..--all': /--all is not a commit/,
      'work..main': /holds no commits/,
      'alone..work': /no commit in common/,
    };
    for (const [range, cause] of Object.entries(causes)) {
      const { status, error } = runAudit(project, project.repositoryRoot, range, '--json');
      assert.deepEqual([status, error.code], [2, 'bad-range']);
      assert.match(error.message, cause);
    }
    assert.equal(runAudit(project, createTempDir(), 'a..b', '--json').error.code, 'no-repository');
  });
});
