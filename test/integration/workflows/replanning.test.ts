// What a planning agent is told, and what happens to its plans under `planning: auto`.
import assert from 'node:assert/strict';
import { buildRoadmapFile, makeProject } from '../../support/project';

/** Its first plan names a missing program, its second a file that no task writes, and its third is right. */
function runFalliblePlanner({ stage, iteration, honest, write }) {
  if (stage !== 'plan') return honest();
  const phase = process.env.RALPH_PHASE;
  const command =
    (phase === '01' && ['no-such-program x', 'test -f never'][iteration - 1]) || `test -f ${phase}-01-1.txt`;
  write(
    `.planning/phases/${phase}-api/${phase}-01-PLAN.md`,
    `<task type="auto"><name>Do it</name><verify><automated>${command}</automated></verify></task>`,
  );
}

describe('planning: auto', () => {
  it('tries verify commands, revises a stuck plan once, and raises one item for all phases', async () => {
    const project = makeProject({
      files: buildRoadmapFile('Nothing', 'Phase 1'),
      agent: runFalliblePlanner,
      config: { loop: { stuckThreshold: 2, validation: ['test -d .planning'] } },
    });
    const { run } = await project.expect(3, 'run', 'milestone', '--planning', 'auto');
    const prompts = project.listAgentCalls().flatMap(({ stage, prompt }) => (stage === 'plan' ? prompt : []));
    assert.equal(prompts.length, 4);
    assert.match(prompts[0], /test -d \.planning[^]*A title of at most 50 characters/);
    assert.match(prompts[1], /no-such-program is not installed/);
    assert.match(prompts[2], /Revise plan 01-01[^]*test -f never/);
    assert.match(prompts[3], /01-01-SUMMARY\.md/);
    assert.deepEqual([run.code, run.review.map(({ title }) => title)], ['review', ['2 plans that nobody approved']]);
    assert.match(
      (await project.start(['review']).done).stdout,
      /Agents [\d.]+ .*, checks [\d.]+ [^]*01-01-PLAN\.md[^]*02-01-PLAN\.md[^]*Failed attempt: [^]*an agent revised its plan/,
    );
  });
});
