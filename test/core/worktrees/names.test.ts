import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import * as fc from 'fast-check';
import { chooseNames } from '../../../src/worktrees/names';
import { createTempDir } from '../../support/temp';

function chooseTestNames(subject, branches = []) {
  const root = createTempDir();
  const { worktree, branch } = chooseNames(
    subject,
    { checkout: path.join(root, 'shop'), root },
    { branches, worktrees: [] },
  );
  return [path.relative(root, worktree), branch];
}

describe('names', () => {
  it('follow the phase and the plan', () => {
    assert.deepEqual(chooseTestNames({ kind: 'plan', phase: '04.1', number: '01a' }), [
      'shop-p4.1-01a',
      'phase/4.1/plan-01a',
    ]);
    assert.deepEqual(chooseTestNames({ kind: 'phase', phase: '00' }), ['shop-p0', 'phase/0/integration']);
    assert.deepEqual(chooseTestNames({ kind: 'plan', phase: null, number: '260301-abc' }), [
      'shop-quick-260301-abc',
      'quick/260301-abc',
    ]);
  });

  it('avoid a branch that is a prefix, is nested, or differs only in case', () => {
    const subject = { kind: 'plan', phase: '02', number: '01' };
    assert.equal(chooseTestNames(subject, ['phase'])[1], 'phase-2-plan-01');
    assert.equal(chooseTestNames(subject, ['phase/2/plan-01/old'])[1], 'phase/2/plan-01-2');
    assert.equal(chooseTestNames(subject, ['Phase/2/Plan-01'])[1], 'phase/2/plan-01-2');
  });

  it('are one path segment and a valid ref, for any text', async () => {
    const text = fc.string({ unit: fc.constantFrom('..', '.lock', '/', '-', '@{', ' ', '$(', 'é', '語', 'a', '\\') });
    await fc.assert(
      fc.property(text, (slug) => {
        const [directory, branch] = chooseTestNames({ kind: 'prp', slug });
        assert.match(directory, /^shop-[^/\\]+$/);
        execFileSync('git', ['check-ref-format', `refs/heads/${branch}`]);
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});
