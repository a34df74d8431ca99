import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { mergeLearnings, parseLearnedValidationCommands } from '../../../src/plans/formats/gsd/documents/learnings';

const buildLearningsFile = ({ commands = [], rules = [], rows = [], more = [] }) =>
  [
    ['# Operational Learnings', '', '## Validation Commands', '', '```bash', '# Primary', ...commands, '```', ''],
    ['## Constraints', '', '### Do NOT', '<!-- Such as:', '- a sample -->', ...rules, ''],
    ['## Session Decisions', '', '| ID | Decision |', '|----|----|', ...rows, ...more, ''],
  ]
    .flat()
    .join('\n');

describe('LEARNINGS.md', () => {
  const ours = { commands: ['npm test'], rules: ['- a (iteration 1)', '- b', '  more of b'], rows: ['| 1 | x |'] };
  const theirs = {
    commands: ['make'],
    rules: ['- a (iteration 4)', '- c'],
    rows: ['| 1 | y |'],
    more: ['', '## New', '- d'],
  };
  const expectedMerge = {
    ...theirs,
    commands: ['npm test', 'make'],
    rules: [...ours.rules, '- c'],
    rows: ['| 1 | x |', '| 1 | y |'],
  };

  it('merges entry by entry under each heading, with or without a base', () => {
    for (const base of [buildLearningsFile({}), ''])
      assert.equal(
        mergeLearnings(base, buildLearningsFile(ours), buildLearningsFile(theirs)),
        buildLearningsFile(expectedMerge),
      );
  });

  it('keeps what one side added to a section that the other removed', () => {
    assert.equal(mergeLearnings('# L\n## A\n- a\n', '# L\n', '# L\n## A\n- a\n- b\n'), '# L\n## A\n- b\n');
  });

  it('keeps every addition and every removal, once', async () => {
    const allRules = ['- a', '- b', '- c', '- d', '- e'];
    const rules = fc.shuffledSubarray(allRules);
    const property = fc.property(rules, rules, rules, (base, left, right) => {
      const merged = mergeLearnings(...[base, left, right].map((side) => buildLearningsFile({ rules: side })));
      const shouldSurvive = (rule) =>
        base.includes(rule) ? left.includes(rule) && right.includes(rule) : [...left, ...right].includes(rule);
      assert.deepEqual(
        merged
          .split('\n')
          .filter((line) => allRules.includes(line))
          .sort(),
        allRules.filter(shouldSurvive),
      );
    });
    await fc.assert(property, { seed: 7, numRuns: 200 });
  });

  it('prefixes each validation command with the directory and variables set before it, and keeps a block whole', () => {
    const commands = ['make', 'cd backend # the API', 'export A=1', 'pytest', 'for f in a b; do', 'ls $f', 'done'];
    assert.deepEqual(
      parseLearnedValidationCommands(buildLearningsFile({ commands: [...commands, '```', '```', 'set -e', 'ls'] })),
      [
        'make',
        'cd backend && export A=1 && pytest',
        'cd backend && export A=1 && {\nfor f in a b; do\nls $f\ndone\n}',
        'ls',
      ],
    );
  });

  it('extracts the validation commands, without comments and placeholders', () => {
    const commands = ['npm test', '', '# Secondary', '[lint command]', '[ -f a ]', 'make \\', '  all'];
    assert.deepEqual(parseLearnedValidationCommands(buildLearningsFile({ commands })), [
      'npm test',
      '[ -f a ]',
      'make all',
    ]);
    assert.deepEqual(parseLearnedValidationCommands('## Patterns\n```\nrm a\n```'), []);
  });
});
