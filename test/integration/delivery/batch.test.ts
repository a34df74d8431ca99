import assert from 'node:assert/strict';
import os from 'node:os';
import { mock } from 'node:test';
import { makeBatchProject } from '../../support/batch';
import { registerCleanUp } from '../../support/temp';

describe('plans that are ready together', () => {
  it('are validated together, and bisected until only the plan that fails gets a repair', async () => {
    const { project, startBatch, listMergeValidations, listMergedPlans } = makeBatchProject(5);
    project.raise('fail-12345');
    const { code, stderr } = await (await startBatch()).done;

    assert.equal(code, 0, stderr);
    assert.deepEqual([...new Set(listMergeValidations())], ['12', '12345', '1234']);
    assert.deepEqual(
      project.listAgentCalls().flatMap(({ stage, plan }) => (stage === 'repair' ? plan : [])),
      ['02-05'],
    );
    assert.deepEqual(listMergedPlans(), ['02-01', '02-02', '02-03', '02-04', '02-05']);
  });

  it('are merged without a plan that is stopped during their validation', async () => {
    const { project, startBatch, listMergeValidations, listMergedPlans } = makeBatchProject(4);
    project.raise('block-1234');
    const { done } = await startBatch();
    await project.waitUntilRaised('blocked-1234');
    await project.expect(0, 'stop', '02-04');

    assert.deepEqual(
      (await done).runs.slice(1).map(({ state }) => state),
      ['done', 'done', 'done', 'stopped'],
    );
    assert.deepEqual(listMergeValidations(), ['12', '1234', '123']);
    assert.deepEqual(listMergedPlans(), ['02-01', '02-02', '02-03']);
  });
});

describe("a plan's merge with a slow validation", () => {
  it("is validated once, beside the plan's last task and after the plan before it, and moves no branch early", async () => {
    const { project, lowerFlag, listMergeValidations, listMergedPlans } = makeBatchProject(2, {
      config: { loop: { pipeline: true, validation: ['node validate.cjs'] } },
    });
    let [clockOffsetMs, idleMs] = [0, 0];
    const readClock = performance.now.bind(performance);
    mock.method(performance, 'now', () => readClock() + clockOffsetMs);
    mock.method(os, 'cpus', () => [{ times: { idle: (idleMs += 1e9) } }]);
    registerCleanUp(() => mock.restoreAll());
    for (const flag of ['block-', 'block-1', 'block-2']) project.raise(flag);
    const done = project.runCli('run', '2');
    await project.waitUntilRaised('blocked-');
    await project.waitUntil(() => project.listAgentCalls().length === 2, 'both agents to start');
    clockOffsetMs = 30_000;
    lowerFlag('block-');
    for (const number of [1, 2]) {
      project.raise(`02-0${number}`);
      await project.waitUntilRaised(`blocked-${number}`);
    }
    await project.waitUntil(() => listMergeValidations().length, 'the predicted merge to be validated');
    assert.deepEqual(listMergedPlans(), []);
    for (const flag of ['block-1', 'block-2']) lowerFlag(flag);

    assert.equal((await done).code, 0);
    assert.deepEqual(listMergeValidations(), ['12']);
    assert.deepEqual(listMergedPlans().sort(), ['02-01', '02-02']);
  });
});
