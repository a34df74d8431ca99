import assert from 'node:assert/strict';
import { parseReplies } from '../../../src/jobs/threads';
import { parseCriteria } from '../../../src/plans/formats/common/criteria';
import { kiro } from '../../../src/plans/formats/kiro';
import { openspec } from '../../../src/plans/formats/openspec';
import { speckit } from '../../../src/plans/formats/speckit';
import { rankFiles } from '../../../src/runs/report/changed-files';
import { assessCriteria, listTestsForVerifier } from '../../../src/verification/criteria';
import { createTempDir } from '../../support/temp';

const RESULTS = [
  { id: 'tests/a.py > Cart > test_count[2]', name: 'Cart > test_count[2]', file: 'tests/a.py', status: 'passed' },
  { id: 'tests/a.py > test_total', name: 'test_total', file: 'tests/a.py', status: 'failed' },
  { id: 'tests/a.py > test_tax', name: 'test_tax', file: 'tests/a.py', status: 'skipped' },
] as const;
const assessStatus = (entry) => assessCriteria(['A'], { criteria: [entry] }, [...RESULTS]).criteria[0].status;

describe('success criteria', () => {
  it('are read from the list under a label or a heading', () => {
    const parse = (...lines) => parseCriteria(lines.join('\n'));
    assert.deepEqual(
      parse(
        '**Success Criteria** (must be TRUE):',
        '  1. A',
        '     wraps',
        '  2. **B**',
        '**Plans**: 1',
        '- [ ] 01-01',
      ),
      ['A wraps', 'B'],
    );
    assert.deepEqual(parse('## Success criteria', '', '- [x] A', '  - nested', '', 'Plans:', '- 01-01'), ['A nested']);
    assert.deepEqual(parse('- **Success criteria:** A works', '- **Plans:** 2'), ['A works']);
    assert.deepEqual(parse('**Success Criteria**: TBD', '**Plans**: 1', '- [ ] 01-01'), []);
  });

  it('are read from subsections, from a paragraph, and under a translated heading', () => {
    const parse = (...lines) => parseCriteria(lines.join('\n'));
    assert.deepEqual(
      parse(
        '## 8. 受け入れ基準',
        '### 機能',
        '- [ ] A',
        '### Assumptions',
        '- No',
        '### 品質',
        '- B',
        '## Next',
        '- No',
      ),
      ['A', 'B'],
    );
    assert.deepEqual(parse('**验收标准**：', '- [ ] A'), ['A']);
    assert.deepEqual(parse('## Success criteria', '', 'SC1 A', 'wraps', 'SC2 B', '', 'Prose'), [
      'SC1 A wraps',
      'SC2 B',
    ]);
    assert.deepEqual(parse('**Acceptance.** A', 'wraps', '**Plans**: 1'), ['A wraps']);
    assert.deepEqual(parse('## Success criteria', '', '| A | B |', '## Acceptance', '', '## Next', 'Prose'), []);
  });

  it('are met only with evidence, and by tests that the runner saw pass', () => {
    const met = { id: '1', status: 'Met', evidence: 'a.py:1' };
    assert.deepEqual(
      [['tests/a.py::Cart::test_count'], 'test_count', ['count'], ['test_tax'], ['test_count', 'test_total'], []].map(
        (tests) => assessStatus({ ...met, tests }),
      ),
      ['met', 'met', 'unchecked', 'unchecked', 'unmet', 'met'],
    );
    assert.deepEqual(
      [{ id: 1, status: 'met' }, { ...met, id: 2 }, { ...met, status: 'fine' }, 'met', null].map(assessStatus),
      Array(5).fill('unchecked'),
    );
    assert.deepEqual(assessCriteria([], { criteria: 7, warnings: [{ 'a.py': 'slow' }] }, []).warnings, ['a.py: slow']);
  });
});

describe("the verifier's list of tests", () => {
  it('has the failures and the tests of changed code, and counts the rest', () => {
    const buildResult = (file, name, status = 'passed') => ({ id: `${file} > ${name}`, file, name, status });
    const results = [
      ...Array.from({ length: 40 }, (_, index) => buildResult('tests/test_tax.py', `test_${index}`)),
      buildResult('tests/test_cart.py', 'test_count'),
      { id: 'shop/fees > TestExpress', name: 'TestExpress', status: 'passed' },
      buildResult('tests/test_tax.py', 'test_rate', 'failed'),
    ];
    assert.deepEqual(listTestsForVerifier(results as never, ['src/cart.py', 'fees/express.go', 'docs/tax.md']), [
      'failed: tests/test_tax.py > test_rate',
      'passed: tests/test_cart.py > test_count',
      'passed: shop/fees > TestExpress',
      'Not listed: 40 other results, whose tests you may name too.',
    ]);
  });
});

describe('the review data', () => {
  it('orders changed files by risk, then by size', () => {
    const buildIteration = (file, judgement) => ({
      commit: 'abc',
      task: null,
      judgement: { verdict: 'verified', findings: [], files: [file], ...judgement },
    });
    const iterations = [
      buildIteration('tested.js', { proof: { kind: 'test' } }),
      buildIteration('README.md', { proof: { kind: 'test' } }),
      buildIteration('checked.js', { proof: { kind: 'check' } }),
      buildIteration('unverified.js', { verdict: 'unverified' }),
      buildIteration('a.test.js', { kept: ['a.test.js: a test is skipped'] }),
    ];
    const paths = [
      '.planning/STATE.md',
      'tested.js',
      'checked.js',
      'manual.js',
      'unverified.js',
      'a.test.js',
      'README.md',
    ];
    const unmet = {
      text: 'A',
      status: 'unmet' as const,
      evidence: 'src/cli.py:3 fails. Passing: tested.js > a.',
      tests: ['tested.js > a'],
    };
    const files = [...paths, 'src/cli.py', 'src/warned.js'].map((path, index) => ({ path, added: index, deleted: 0 }));
    assert.deepEqual(
      rankFiles(files, [{ iterations, tasks: [], verifierWarnings: ['warned.js:3 is slow'] } as never], [unmet]).map(
        ({ risk, path }) => `${risk} ${path}`,
      ),
      [
        'unmet src/cli.py',
        'held a.test.js',
        'unverified unverified.js',
        'warning src/warned.js',
        'no-proof README.md',
        'no-proof manual.js',
        'no-proof checked.js',
        'proven tested.js',
        'planning .planning/STATE.md',
      ],
    );
  });

  it('gives a thread without a reply of its own the rest of the message', () => {
    assert.deepEqual(parseReplies('Done.\n- **REPLY 3:** Kept,\nas asked.\nREPLY 1: Renamed.', 3), [
      'Renamed.',
      'Done.',
      'Kept, as asked.',
    ]);
  });
});

describe("a spec's criteria", () => {
  const readCriteria = (format, files) => format.readCriteria({ folder: 'cart', phase: null }, createTempDir(files));

  it('are the scenarios and outcomes of a Spec Kit spec', () => {
    const spec =
      '**Acceptance Scenarios**:\n\n1. **Given** A\n\n---\n## Success Criteria\n### Measurable Outcomes\n- **SC-001**: B\n';
    assert.deepEqual(readCriteria(speckit, { 'cart/spec.md': spec }), ['Given A', 'SC-001: B']);
  });

  it("include unlabelled scenarios and requirements, but not a template's placeholders", () => {
    const spec = '### Story 1\n1. **Given** A\n\n**Acceptance Scenarios**:\n1. **Given** [state], **When** [action]\n';
    assert.deepEqual(readCriteria(speckit, { 'cart/spec.md': spec }), ['Given A']);
    const requirements = '#### Kriteria\n1. WHEN A THEN THE Cart SHALL B\n## Glossary\n- Cart: SHALL is a keyword\n';
    assert.deepEqual(readCriteria(kiro, { 'cart/requirements.md': requirements }), ['WHEN A THEN THE Cart SHALL B']);
  });

  it("are an OpenSpec change's scenarios, except removed ones", () => {
    const spec =
      '## ADDED Requirements\n#### Scenario: Add\n- **WHEN** A\n- **THEN** B\n## REMOVED Requirements\n#### Scenario: Old\n- C\n';
    assert.deepEqual(readCriteria(openspec, { 'cart/specs/items/spec.md': spec }), ['Add: WHEN A THEN B']);
  });
});
