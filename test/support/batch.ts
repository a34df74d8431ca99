// A phase whose plans from 02-03 on are all in the merge queue, in order, before any of them gets its turn.
import { layout } from '../../src/runs/journal/layout';
import { listDirectory, readText } from '../../src/util/files';
import { buildPlanFile, makeProject } from './project';

/**
 * Logs the numbers of the plans in the tree, such as `124`. While the flag `block-124` exists, it raises `blocked-124`
 * and waits. It fails if the flag `fail-124` exists and the tree has no `fix.txt`.
 */
const VALIDATION_SCRIPT = `const fs = require('node:fs');
const control = require('node:path').join(process.env.HOME, '..', 'control');
const plans = fs.readdirSync('.').flatMap((name) => /^02-0(\\d)-1/.exec(name)?.[1] ?? []).sort().join('');
const hasFlag = (name) => fs.existsSync(control + '/' + name + '-' + plans);
fs.appendFileSync(control + '/validations', plans + '\\n');
if (hasFlag('block')) fs.writeFileSync(control + '/blocked-' + plans, '');
while (hasFlag('block')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
process.exit(hasFlag('fail') && !fs.existsSync('fix.txt') ? 1 : 0);
`;

export function makeBatchProject(planCount, options = {}) {
  const planIds = Array.from({ length: planCount }, (_, index) => `02-0${index + 1}`);
  const project = makeProject({
    files: Object.assign({ 'validate.cjs': VALIDATION_SCRIPT }, ...planIds.map((id) => buildPlanFile(id))),
    config: { loop: { maxParallel: planCount, validation: ['node validate.cjs'] } },
    agent: async ({ stage, plan, waitFor, write, honest }) => {
      if (stage === 'task') await waitFor(plan);
      if (stage === 'repair') write('fix.txt', 'fixed\n');
      honest();
    },
    ...options,
  });
  const countQueuedRuns = () =>
    listDirectory(layout.getRunsDirectory(project.state)).filter((id) =>
      readText(layout.getLogPath(project.state, id))?.includes('Queued for the merge'),
    ).length;
  const lowerFlag = (flag) => project.write({ [flag]: null }, project.control);

  return {
    project,
    lowerFlag,
    /** Starts the phase, and resolves to the command's result as `done` once the batch can start. */
    async startBatch() {
      project.raise('block-12');
      const done = project.runCli('run', '2');
      await project.waitUntil(() => project.listAgentCalls().length === planCount, 'every agent to start');
      for (const [index, id] of planIds.entries()) {
        project.raise(id);
        await project.waitUntil(() => countQueuedRuns() > index, `${id} to be queued`);
        if (index === 0) await project.waitUntilEvent('integrated');
        if (index === 1) await project.waitUntilRaised('blocked-12');
      }
      lowerFlag('block-12');
      return { done };
    },
    /** Lists the validated trees that contain several plans, in order. */
    listMergeValidations: () =>
      project
        .read('validations', project.control)
        .split('\n')
        .filter((plans) => plans.length > 1),
    /** Lists the plans that have a merge commit on the phase's branch, in order. */
    listMergedPlans: () =>
      project
        .listCommitSubjects('phase/2/integration')
        .flatMap((subject) => /^Merge plan (02-0\d)/.exec(subject)?.[1] ?? []),
  };
}
