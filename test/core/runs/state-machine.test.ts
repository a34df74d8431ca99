// Random requests, agent results and changes to the user's branch, against the real fold and policy.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { isClosed, isFinished } from '../../../src/runs/model/queries';
import { flattenRunTree } from '../../../src/runs/model/tree';
import { listAvailableActions } from '../../../src/runs/policy/actions';
import { decideRequest } from '../../../src/runs/policy/decide';
import { buildDisplayState } from '../../../src/runs/report/display-state';
import { computeCost, getRoot, isAllowed, isMerged, type ModelRun } from './reference-model';
import { SimulatedRunner } from './simulated-runner';

const REQUEST_COUNT = Number(process.env.RALPH_MODEL_REQUESTS ?? 2000);
const SEED = Number(process.env.RALPH_MODEL_SEED ?? 1);
const ACTIONS = ['merge', 'undo', 'discard', 'rewind', 'accept', 'skip', 'resume', 'pause', 'stop', 'note'] as const;

/** Selects among the runs that a step can apply to. */
const index = fc.nat(11);
const step = fc.oneof(
  {
    weight: 2,
    arbitrary: fc.tuple(fc.constant('start'), fc.constantFrom('01-01', '01-02', '02-01', '01', '02', 'milestone')),
  },
  { weight: 4, arbitrary: fc.tuple(fc.constantFrom(...ACTIONS), index) },
  { weight: 4, arbitrary: fc.tuple(fc.constant('offered'), index, index) },
  { weight: 4, arbitrary: fc.tuple(fc.constantFrom('pass', 'fail', 'finish'), index) },
  { weight: 1, arbitrary: fc.tuple(fc.constant('toggle-branch'), index) },
);

const select = <T>(items: T[], position: number): T | undefined => items.at(-1 - (position % items.length));
const listRunningPlans = ({ models }: SimulatedRunner) => models.filter((run) => run.isPlan && run.state === 'running');
const listOffered = ({ find }: SimulatedRunner, { id }: ModelRun) => listAvailableActions(find(id), find);

function sendRequest(runner: SimulatedRunner, action, model: ModelRun) {
  const { find, models } = runner;
  runner.reconcile(getRoot(model));
  const observation = runner.observe(model);
  const refusal = decideRequest(action, { run: find(model.id), find, observation });
  const label = `${action} ${model.subject}: ${refusal ?? 'allowed'}`;
  if (!observation.hasStaleProgress && !observation.mergedDependants.length)
    assert.ok(!refusal || !listOffered(runner, model).includes(action), `an offered action is refused. ${label}`);
  assert.equal(!refusal, isAllowed(action, model, models) ?? !refusal, `the model disagrees. ${label}`);
  if (!refusal) runner.apply(action, model);
  assert.equal(find(model.id).state === 'merged', isMerged(model), `the merge state disagrees with git. ${label}`);
  return refusal ? 'refused' : action;
}

/** Returns the outcome of a step that is a request about a run. */
function runStep(runner: SimulatedRunner, [name, argument, actionIndex]) {
  const { models } = runner;
  if (name === 'start') {
    for (const root of models.filter(({ parent }) => !parent)) runner.reconcile(root);
    runner.start(argument);
  } else if (name === 'pass' || name === 'fail') {
    const plan = select(listRunningPlans(runner), argument);
    if (plan) runner.finishIteration(plan, name === 'pass');
  } else if (name === 'finish') {
    for (let plan; (plan = listRunningPlans(runner)[0]);) runner.finishIteration(plan, true);
  } else if (name === 'toggle-branch') {
    // The user merges or reverts with git, which changes neither the journal nor untracked progress files.
    const root = select(
      models.filter(({ parent, state }) => !parent && state === 'done'),
      argument,
    );
    if (root) [root.wasReverted, root.isOnBranch] = [root.isOnBranch, !root.isOnBranch];
  } else if (models.length) {
    const candidates = models.filter(({ parent, state }) => name !== 'offered' || (!parent && state !== 'discarded'));
    const model = select(candidates, argument);
    const action = name === 'offered' ? model && select(listOffered(runner, model), actionIndex) : name;
    return action && sendRequest(runner, action, model);
  }
}

function assertInvariants(runner: SimulatedRunner) {
  const { find } = runner;
  for (const model of runner.models) {
    const run = find(model.id);
    const label = `${model.subject} (${model.id}, ${run.state})`;
    const costUsd = buildDisplayState(run, find, true).costUsd ?? 0;
    assert.ok(costUsd >= computeCost(model, runner.models), `the cost of ${label} has decreased`);
    assert.deepEqual(
      run.tasks.flatMap(({ commit }) => commit ?? []),
      model.acceptedCommits,
      `the accepted work of ${label}`,
    );
    if (model.parent) continue;
    const offered = flattenRunTree(run, find).flatMap((member) => listAvailableActions(member, find));
    if (model.isMarked && !model.isOnBranch)
      assert.ok(offered.includes('undo'), `${label} is complete without its work, and cannot be undone`);
    if (run.state === 'discarded') assert.ok(!model.isOnBranch, `${label} has work on the branch`);
    const nextActions = isFinished(run) ? ['merge'] : ['start', 'resume', 'pause'];
    assert.ok(
      isClosed(run) || offered.some((action) => nextActions.includes(action)),
      `the work of ${label} is unreachable`,
    );
  }
}

it(`${REQUEST_COUNT} random requests agree with the reference model, with seed ${SEED}`, async function () {
  if (process.env.RALPH_MODEL_REQUESTS) this.timeout(0);
  const outcomes = [];
  const property = fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
    const runner = new SimulatedRunner();
    for (const nextStep of steps) {
      outcomes.push(...[runStep(runner, nextStep) ?? []].flat());
      assertInvariants(runner);
    }
  });
  for (let batch = 0; outcomes.length < REQUEST_COUNT; batch++)
    await fc.assert(property, { seed: SEED * 1e6 + batch, numRuns: 20, unbiased: true });
  assert.deepEqual(
    new Set([...ACTIONS, 'refused']).difference(new Set(outcomes)),
    new Set(),
    'outcomes that never occurred',
  );
});
