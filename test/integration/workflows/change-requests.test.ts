// Requesting changes on finished work, and passing review items in bulk.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, buildRoadmapFile, CHECKPOINT, makeProject } from '../../support/project';

function writeComments(project, content) {
  const file = path.join(project.root, '..', 'comments.json');
  fs.writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}

describe('a change request', () => {
  it("gets one repair on the milestone's branch, with a reply to each comment, and rejects a bad file", async () => {
    const project = makeProject({
      files: { ...buildRoadmapFile('Nothing'), ...buildPlanFile('01-01') },
      agent: ({ stage, honest, write, prompt }) => {
        if (stage === 'task') return (honest(), 'Deviation: It says done.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---');
        if (stage !== 'repair') return honest();
        write('01-01-1.txt', 'finished\n');
        const deviationId = /- (\w+): It says done/.exec(prompt)[1];
        return `Reworded it.\nREPLY 1: It says finished.\n---\nEXIT_SIGNAL: TASK_COMPLETE\nRESOLVED: ${deviationId}\n---`;
      },
    });
    const { run: milestone } = await project.expect(0, 'run', 'milestone');
    const comment = { path: '01-01-1.txt', line: 1, body: 'Say ```finished```' };
    for (const [content, expected] of [
      ['[{', /cannot be parsed/],
      [[], /Say what should change/],
      [[{ ...comment, line: 0 }], /is invalid[^]*\[0\]\.line/],
      [[comment, { ...comment, line: 9 }], /Comment 2: line 9 is past the end/],
      [[{ ...comment, path: '../comments.json' }], /is not a file on/],
    ] as const) {
      const { stderr } = await project.expect(2, 'reject', '01-01', '--comments', writeComments(project, content));
      assert.match(stderr, expected);
    }

    const commentsFile = writeComments(project, [comment]);
    const { run } = await project.expect(0, 'reject', '01-01', '--comments', commentsFile, '--note', 'Be brief');
    const repairs = project.listAgentCalls().filter(({ stage }) => stage === 'repair');
    assert.deepEqual([run.id, repairs.length], [milestone.id, 1]);
    assert.match(
      repairs[0].prompt,
      /01-01-1\.txt:1[^]*> 1 \| done[^]*````text\nThe user:\nSay ```finished```[^]*Be brief/,
    );
    assert.deepEqual(
      run.changeRequests[0].threads.map(({ location, reply }) => [location, reply]),
      [
        ['01-01-1.txt:1', 'It says finished.'],
        ['', 'Reworded it.'],
      ],
    );
    assert.match((await project.start(['review']).done).stdout, /Resolved by a repair: It says done/);
    await project.expect(0, 'merge', 'milestone');
    assert.equal(project.read('01-01-1.txt'), 'finished\n');
    assert.match((await project.runCli('reject', 'milestone', '--note', 'More')).stderr, /Undo the merge first/);
  });

  it('may only ask a question while items are open, which approve --all then passes', async () => {
    const project = makeProject({
      files: buildPlanFile('01-01', { tasks: [{}, CHECKPOINT, CHECKPOINT] }),
      agent: ({ stage, honest }) =>
        stage === 'repair' ? 'REPLY 1: It is a marker.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---' : honest(),
    });
    await project.expect(3, 'run', '01-01', '--review', 'later');
    const { run } = await project.expect(3, 'reject', '01-01', '--note', 'Why a text file?');
    assert.deepEqual(run.changeRequests, [
      {
        outcome: 'Nothing was changed.',
        threads: [{ location: '', body: 'Why a text file?', reply: 'It is a marker.' }],
      },
    ]);
    assert.deepEqual(
      (await project.expect(0, 'approve', '01-01', '--all')).run.review.map(({ state }) => state),
      ['passed', 'passed'],
    );
  });
});
