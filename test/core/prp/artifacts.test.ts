import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { groupArtifacts, listArtifacts, readArtifact } from '../../../src/prp/artifacts';
import { findArtifactKind } from '../../../src/prp/paths';
import { createTempDir } from '../../support/temp';

const toArtifactPath = (name) => `.claude/PRPs/${name}`;
const createProjectWithArtifacts = (names) =>
  createTempDir(Object.fromEntries(names.map((name) => [toArtifactPath(name), '# Title'])));

describe('PRP artifacts', () => {
  it('derives the kind from the directory', () => {
    const kinds = {
      'issues/completed/issue-7.md': 'investigation',
      'investigations/a.md': 'investigation',
      'plans/a.plan.md': 'plan',
      'reports/rca/issue-7.md': 'report',
      'reviews/pr-1-review.md': 'review',
      'prds/a.prd.md': 'prd',
      'ralph-archives/2026-01-01-a/plan.md': 'other',
      'constructor/a.md': 'other',
      'reviews/pr-1.verdict.json': null,
      'plans/../../../README.md': null,
    };
    for (const [name, kind] of Object.entries(kinds)) assert.equal(findArtifactKind(toArtifactPath(name)), kind, name);
    assert.equal(findArtifactKind('docs/plans/a.md'), null);
  });

  it('lists an open and completed pair once, as done', () => {
    assert.deepEqual(
      listArtifacts(createProjectWithArtifacts(['issues/a.md', 'issues/completed/a.md', 'plans/a.md', 'plans/a.txt'])),
      [
        { path: toArtifactPath('issues/completed/a.md'), kind: 'investigation', completed: true },
        { path: toArtifactPath('plans/a.md'), kind: 'plan', completed: false },
      ],
    );
    assert.deepEqual(listArtifacts(createTempDir({ '.claude': 'a file' })), []);
  });

  it('reads UTF-16, and returns null for a missing, oversized or misnamed file', () => {
    const project = createTempDir({
      [toArtifactPath('plans/a.md')]: Buffer.from('\uFEFF# Plan: Körbe\r\n', 'utf16le'),
      [toArtifactPath('plans/huge.md')]: 'x'.repeat(3_000_000),
      [toArtifactPath('plans/folder.md/a')]: '',
    });
    assert.equal(readArtifact(project, toArtifactPath('plans/a.md')).title, 'Körbe');
    for (const name of ['huge', 'folder', 'gone', 'nul\0'])
      assert.equal(readArtifact(project, toArtifactPath(`plans/${name}.md`)), null);
  });

  it('follows a link only within the project', function () {
    if (process.platform === 'win32') this.skip();
    const project = createProjectWithArtifacts(['plans/real.md']);
    const outside = createTempDir({ 'private.md': '# Private' });
    const links = {
      'plans/in.md': 'real.md',
      'plans/out.md': `${outside}/private.md`,
      'plans/loop.md': 'loop.md',
      issues: outside,
    };
    for (const [name, target] of Object.entries(links))
      fs.symlinkSync(target, path.join(project, toArtifactPath(name)));
    assert.deepEqual(
      listArtifacts(project).map((ref) => ref.path),
      [toArtifactPath('plans/in.md'), toArtifactPath('plans/real.md')],
    );
    assert.equal(readArtifact(project, toArtifactPath('plans/in.md')).title, 'Title');
    for (const name of ['plans/out.md', 'plans/loop.md', 'issues/private.md'])
      assert.equal(readArtifact(project, toArtifactPath(name)), null);
  });

  it('groups by issue or slug, in reading order', () => {
    const expected = {
      cart: [
        'prds/cart.prd.md',
        'issues/investigation-cart.md',
        'plans/completed/cart.plan.md',
        'reports/cart-report.md',
        'ralph-archives/2026-01-02-cart/state.md',
      ],
      'Issue #7': ['issues/issue-7.md', 'plans/fix-issue-7.plan.md', 'reports/issue-7-fix-report.md'],
      'Issue #70': ['issues/issue-70.md'],
      'PR #7': ['reviews/pr-7-review.md'],
    };
    const groups = groupArtifacts(listArtifacts(createProjectWithArtifacts(Object.values(expected).flat())));
    assert.deepEqual(
      groups.map(({ name, artifacts }) => [name, artifacts.map((ref) => ref.path)]),
      Object.entries(expected).map(([name, files]) => [name, files.map(toArtifactPath)]),
    );
  });
});
