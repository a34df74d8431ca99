import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { mock } from 'node:test';
import { buildPlanFile, listTaskStates, makeProject } from '../../support/project';
import { registerCleanUp } from '../../support/temp';

const FEE_TASK = { files: 'fee.js, fee.test.js', verify: '<automated>node --test</automated>' };

/** The task leaves both literals of line 2 untested. A repair tests the first, and moves the line down. */
function implementFee({ stage, write, read, honest }) {
  const renderTest = (assertion) =>
    `const assert = require('node:assert');\nconst fee = require('./fee');\nrequire('node:test')('${stage}', () => ${assertion});\n`;
  if (stage === 'task') {
    write('fee.js', 'exports.standard = 499;\nexports.express = [1500, 500];\n');
    write('fee.test.js', renderTest('assert.equal(fee.standard, 499)'));
  } else if (stage === 'repair') {
    write('fee.js', `// Fees in cents.\n${read('fee.js')}`);
    write('express.test.js', renderTest('assert.equal(fee.express[0], 1500)'));
  } else honest();
}

const createProject = (loop) =>
  makeProject({
    files: buildPlanFile('02-01', { tasks: [FEE_TASK] }),
    config: { loop: { proof: 'off', ...loop } },
    agent: implementFee,
  });

const listSurvivors = ({ mutation }) =>
  mutation.survived.map((mutant) => `${mutant.path}:${mutant.line} ${mutant.change}`);

describe('mutation testing', () => {
  it("reports a phase's survivors, kills a chosen one with Add Tests, and mutates a later repair's lines", async () => {
    const project = createProject({ mutation: 'report' });
    const { run } = await project.expect(0, 'run', '2');
    assert.equal(run.mutation.tested, 3);
    assert.deepEqual(listSurvivors(run), ['fee.js:2 1500 to 1501', 'fee.js:2 500 to 501']);
    assert.match(
      (await project.start(['review', run.id]).done).stdout,
      /detected 1 of 3 mutants[^]*fee\.js:2 +1500 to 1501/,
    );
    assert.equal(project.git('log', '--all', '--format=%s', '-S', '1501'), '');
    const logs = fs.readdirSync(path.join(project.state, 'runs'), { recursive: true }) as string[];
    assert.deepEqual(
      logs.filter((file) => file.includes('ephemeral')),
      [],
    );

    assert.match((await project.runCli('add-tests', run.id, '--mutant', 'm9')).error.message, /no surviving mutant m9/);
    const repaired = await project.expect(0, 'add-tests', run.id, '--mutant', run.mutation.survived[0].id);
    assert.deepEqual(listSurvivors(repaired.run), ['fee.js:3 500 to 501']);
    assert.equal(repaired.run.mutation.tested, 3);
    assert.match((await project.start(['review', run.id]).done).stdout, /The added tests detect 1 of 1 mutant\./);
    const repairs = project.listAgentCalls().filter(({ stage }) => stage === 'repair');
    assert.equal(repairs.length, 1);
    assert.match(repairs[0].prompt, /`fee\.js:2`: `1500 to 1501`/);
    assert.doesNotMatch(repairs[0].prompt, /`500 to 501`/);

    project.setAgent(({ write, read }) => {
      write('fee.js', `${read('fee.js')}exports.night = 900;\n`);
      write(
        'express.test.js',
        read('express.test.js').replace('equal(fee.express[0], 1500', 'deepEqual(fee.express, [1500, 500]'),
      );
    });
    const changed = await project.expect(0, 'reject', run.id, '--note', 'Add a night fee, and test the express fees');
    assert.deepEqual([changed.run.mutation.tested, listSurvivors(changed.run)], [4, ['fee.js:4 900 to 901']]);
  });

  it('adds tests once under `repair`, and leaves the verdict unchanged', async () => {
    const project = createProject({ mutation: 'repair' });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    assert.deepEqual(listSurvivors(run), ['fee.js:3 500 to 501']);
    assert.deepEqual(listTaskStates(run), ['verified']);
    assert.deepEqual(
      project.listAgentCalls().map(({ stage }) => stage),
      ['task', 'repair'],
    );
    assert.match((await project.runCli('add-tests', run.id)).error.message, /is merged/);
  });

  it('drops a mutant that fails the build, and continues after a stop', async () => {
    const project = createProject({ mutation: 'report' });
    const [began, released] = ['began', 'released'].map((flag) => `'${path.join(project.control, flag)}'`);
    const build = `if grep -q 1501 fee.js; then touch ${began}; until test -f ${released}; do sleep 0.05; done; exit 1; fi`;
    project.commit({ 'build.sh': build });
    project.configure({ loop: { proof: 'off', mutation: 'report', validation: ['sh build.sh'] } });
    await project.expect(0, 'run', '02-01', '--detach');
    await project.waitUntilRaised('began');
    await project.expect(0, 'stop', '02-01');
    assert.equal((await project.waitUntilState('02-01', 'stopped')).mutation, null);
    project.raise('released');
    const { run } = await project.expect(0, 'resume', '02-01');
    assert.equal(run.mutation.tested, 2);
    assert.deepEqual(listSurvivors(run), ['fee.js:2 500 to 501']);
    assert.equal(project.listAgentCalls().length, 1);
  });

  it('counts a mutant that loops forever as detected', async () => {
    const renderSource = (statement) =>
      `exports.drain = async (queue) => {\n  while (queue.length) {\n    await require('node:timers/promises').setTimeout(50);\n    ${statement}\n  }\n};\n`;
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01', { tasks: [{ ...FEE_TASK, files: 'queue.js' }] }),
        'queue.js': renderSource('queue.shift();'),
        'queue.test.js': "require('node:test')('drains', () => require('./queue').drain([1]));\n",
      },
      config: { loop: { proof: 'off', mutation: 'report' } },
      agent: ({ write, read }) => write('queue.js', read('queue.js').replace('shift', 'pop')),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([run.mutation.tested, listSurvivors(run)], [1, []]);
  });

  it('keeps the results so far when the time budget expires during a mutant', async () => {
    const project = createProject({ mutation: 'report' });
    const began = `'${path.join(project.control, 'began')}'`;
    project.commit({ 'build.sh': `if grep -q 1501 fee.js; then touch ${began}; exec tail -f /dev/null; fi` });
    project.configure({ loop: { proof: 'off', mutation: 'report', validation: ['sh build.sh'] } });
    const budget = new AbortController();
    const createTimeout = AbortSignal.timeout.bind(AbortSignal);
    mock.method(AbortSignal, 'timeout', (ms) => (ms === 60_000 ? budget.signal : createTimeout(ms)));
    registerCleanUp(() => mock.restoreAll());
    await project.expect(0, 'run', '02-01', '--detach');
    await project.waitUntilRaised('began');
    budget.abort();
    const run = await project.waitUntilState('02-01', 'done');
    assert.deepEqual([run.mutation?.tested, listSurvivors(run), listTaskStates(run)], [1, [], ['verified']]);
    assert.match((await project.start(['review']).done).stdout, /1 of 1 mutant\. The time budget left 2 more untested/);
  });
});
