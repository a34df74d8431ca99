import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { loadConfig } from '../../../src/config/load';
import { Journal } from '../../../src/runs/journal/journal';
import { readLock } from '../../../src/runs/journal/lock';
import { RunStore } from '../../../src/runs/journal/store';
import { eventSchema } from '../../../src/runs/model/events';
import { isAccepted } from '../../../src/runs/model/queries';
import { findOpenGate } from '../../../src/runs/model/questions';
import { createRunFinder, inheritMergeState } from '../../../src/runs/model/tree';
import { createTempDir, waitUntil } from '../../support/temp';

/** Written by release 0.1.0, apart from their paths. Every later release must open them: never edit these files. */
const FIXTURES = path.resolve(__dirname, '../../fixtures/0.1.0');
const JOURNALS = ['plan', 'phase', 'phase-plan', 'prp'];
const readFixture = (name) => fs.readFileSync(path.join(FIXTURES, `${name}.jsonl`));

function openJournal(content) {
  const file = path.join(createTempDir({ 'journal.jsonl': content }), 'journal.jsonl');
  const journal = new Journal(file);
  journal.readNewEntries();
  return { journal, file, run: journal.run };
}

const NOTE = { type: 'steered', text: 'Hello' } as const;

describe('what release 0.1.0 stored', () => {
  it('is parsed event for event, and can be appended to', () => {
    for (const name of JOURNALS) {
      for (const line of String(readFixture(name)).trim().split('\n')) {
        const written = JSON.parse(line);
        const read = { v: written.v, at: written.at, ...eventSchema.parse(written) };
        assert.deepEqual(Object.fromEntries(Object.keys(written).map((key) => [key, read[key]])), written);
      }
      openJournal(readFixture(name)).journal.append(NOTE);
    }
  });

  it('folds to the runs that it recorded', () => {
    const runs = JOURNALS.map((name) => openJournal(readFixture(name)).run);
    const summaries = runs
      .map((run) => inheritMergeState(run, createRunFinder(runs)))
      .map((run) => [
        run.kind,
        run.state,
        run.iteration,
        run.tasks.map(({ state }) => state),
        run.answers.map(({ question }) => question.kind),
      ]);
    assert.deepEqual(summaries, [
      ['plan', 'merged', 4, ['verified', 'approved', 'approved'], ['checkpoint', 'held', 'checkpoint', 'held']],
      ['phase', 'merged', 1, [], []],
      ['plan', 'merged', 1, ['verified'], []],
      ['prp', 'done', 5, ['verified'], ['plan', 'plan', 'pr']],
    ]);
  });

  it('includes a config with every key', () => {
    const { agent, loop, worktree, prp } = loadConfig(FIXTURES);
    assert.deepEqual(agent, {
      kind: 'codex',
      command: ['codex'],
      model: 'large',
      stages: {},
      escalate: null,
      fallback: null,
      sandbox: true,
      permissions: 'full',
      allow: ['Bash(docker *)'],
      timeoutMinutes: 0.5,
      idleMinutes: 2,
    });
    assert.deepEqual(loop, {
      maxIterations: 9,
      stuckThreshold: 2,
      validation: ['make check'],
      checkTimeoutMinutes: 3,
      maxParallel: 4,
      budgetUsd: 1.5,
      budgetTokens: 200_000_000,
      mutation: 'report',
      maxMutants: 20,
      pipeline: true,
      acceptanceTests: false,
      proof: 'report',
      reviewer: false,
      review: null,
      planning: 'gate',
      gapRounds: 2,
    });
    assert.deepEqual(worktree, { root: '../trees', copy: ['.env'], setup: [], reuse: true });
    assert.deepEqual(prp, {
      enabled: true,
      pluginPath: path.join(FIXTURES, 'plugin'),
      promptFile: path.join(FIXTURES, 'prompt.md'),
      label: 'go',
      stageTimeoutMinutes: 5,
      gates: { plan: true, pr: true },
      writeback: { investigation: false, plan: false, implementation: false, pr: false },
    });
  });
});

describe('what release 0.2.0 stored', () => {
  it('includes a config with a non-default value for every key', () => {
    const directory = path.resolve(__dirname, '../../fixtures/0.2.0');
    const { agent, loop, worktree, merge, pr, prp, notify } = loadConfig(directory);
    assert.deepEqual(agent, {
      kind: 'codex',
      command: ['codex', '--quiet'],
      model: 'large',
      stages: {
        task: { kind: 'claude', command: ['claude'], model: 'task-model' },
        repair: { model: 'repair-model' },
        verify: { kind: 'acp', command: ['gemini', '--acp'] },
        investigate: { kind: 'command', command: ['node', 'agent.js'] },
        plan: { model: 'plan-model' },
        implement: { model: 'implement-model' },
        review: { model: 'review-model' },
      },
      escalate: { kind: 'claude', command: ['claude', '--verbose'], model: 'largest' },
      fallback: { kind: 'acp', command: ['opencode', 'acp'], model: 'small' },
      permissions: 'full',
      allow: ['Bash(docker *)'],
      sandbox: {
        network: ['example.com'],
        write: [path.join(directory, 'cache')],
        read: [path.join(directory, 'data')],
        env: ['DATABASE_URL'],
      },
      timeoutMinutes: 0.5,
      idleMinutes: 2,
    });
    assert.deepEqual(loop, {
      maxIterations: 9,
      stuckThreshold: 2,
      validation: ['make check'],
      checkTimeoutMinutes: 3,
      maxParallel: 4,
      proof: 'require',
      reviewer: true,
      review: 'later',
      planning: 'auto',
      gapRounds: 5,
      budgetUsd: 1.5,
      budgetTokens: 200_000_000,
      mutation: 'report',
      maxMutants: 20,
      pipeline: true,
      acceptanceTests: false,
    });
    assert.deepEqual(worktree, { root: '../trees', copy: ['.env'], setup: ['make install'], reuse: false });
    assert.deepEqual(merge, { strategy: 'squash' });
    assert.deepEqual(pr, { maxRounds: 7, trustedReviewers: [] });
    assert.deepEqual(prp, {
      enabled: true,
      pluginPath: path.join(directory, 'plugin'),
      gates: { plan: true, pr: true },
      writeback: { investigation: false, plan: false, implementation: false, pr: false },
      promptFile: path.join(directory, 'prompt.md'),
      label: 'go',
      stageTimeoutMinutes: 5,
    });
    assert.deepEqual(notify, { command: ['notify-send', 'Ralph'] });
  });
});

describe('a journal', () => {
  it('folds to a valid state when cut at any byte, and loses only the torn line', async () => {
    const cuts = fc
      .constantFrom(...JOURNALS)
      .chain((name) => fc.tuple(fc.constant(name), fc.noBias(fc.nat(readFixture(name).length))));
    await fc.assert(
      fc.property(cuts, ([name, length]) => {
        const prefix = readFixture(name).subarray(0, length);
        const { journal, file, run } = openJournal(prefix);
        if (!prefix.includes('\n')) return assert.equal(run, null);
        assert.deepEqual(
          run.iterations.map(({ number }) => number),
          Array.from({ length: run.iteration }, (_, index) => index + 1),
        );
        assert.ok(run.tasks.filter(({ state }) => state === 'running').length <= 1);
        assert.ok(run.tasks.every((task) => task.human || isAccepted(task) === (task.commit !== null)));
        assert.ok(run.tasks.every((task, index) => !isAccepted(task) || run.tasks.slice(0, index).every(isAccepted)));
        assert.ok(run.state !== 'waiting' || findOpenGate(run));
        assert.ok(!run.toJudge || run.iterations[run.toJudge - 1].agent);
        journal.append(NOTE);
        assert.deepEqual(openJournal(fs.readFileSync(file)).run, journal.run);
      }),
      { seed: 1, numRuns: 400 },
    );
  });

  it('from a later version is shown as far as it is understood, and never written to', () => {
    const { journal, run } = openJournal(
      `${readFixture('plan')}{"v":2,"at":"2030-01-01T00:00:00.000Z","type":"teleported"}\n`,
    );
    assert.equal(run.state, 'merged');
    assert.throws(() => journal.append(NOTE), /Update Ralph Worktrees/);
  });

  it('with any damaged line other than a torn last one is never written to, and the damage is reported', () => {
    const lines = String(readFixture('plan')).trim().split('\n');
    for (const damagedIndex of [0, 5, lines.length - 1]) {
      const text = lines.map((line, index) => `${index === damagedIndex ? '\0\0' : ''}${line}\n`).join('');
      const store = new RunStore(createTempDir({ 'runs/a/journal.jsonl': text }));
      const cause = new RegExp(`line ${damagedIndex + 1} cannot be read`);
      assert.match(store.findSummary('a')?.damage ?? store.listUnreadableRuns()[0].reason, cause);
      assert.throws(() => store.getJournal('a').append(NOTE), cause);
    }
    const newer = new RunStore(createTempDir({ 'runs/a/journal.jsonl': '{"v":99}\n' }));
    assert.match(newer.listUnreadableRuns()[0].reason, /Update Ralph Worktrees/);
  });

  it('takes precedence over its cached summary', () => {
    const state = createTempDir({ 'runs/a/journal.jsonl': readFixture('plan') });
    const writer = new RunStore(state);
    writer.cacheSummary('a');
    writer.getJournal('a').append({ type: 'undone', commit: 'abc' });
    assert.equal(new RunStore(state).findSummary('a').state, 'done');
  });
});

describe("the runner's lock", () => {
  it('is acquired by exactly one of several contenders, including after its owner dies', async () => {
    const state = createTempDir();
    const source = `process.stdin.once('data', () => console.log(Boolean(require(process.argv[1]).acquireLock(process.argv[2])))); console.log('ready')`;
    for (let round = 0; round < 2; round++) {
      const contenders = [1, 2, 3, 4].map(() =>
        spawn(process.execPath, ['-r', 'tsx/cjs', '-e', source, path.resolve('src/runs/journal/lock.ts'), state]),
      );
      await Promise.all(contenders.map(({ stdout }) => once(stdout, 'data')));
      const answers = await Promise.all(
        contenders.map(({ stdin, stdout }) => (stdin.write('go'), once(stdout, 'data'))),
      );
      for (const contender of contenders) contender.kill('SIGKILL');
      assert.deepEqual(answers.map((answer) => String(answer).trim()).sort(), ['false', 'false', 'false', 'true']);
      await waitUntil(() => !readLock(state).owner, 'the lock owner to be detected as dead');
    }
  });
});
