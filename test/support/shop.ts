// The project that the editor's tests open. Its agent is controlled through flag files, so a test can block it from any
// process.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Client } from '../../src/client/client';
import { listAvailableActions } from '../../src/runs/policy/actions';
import { writeFiles } from './temp';

export const PHASE = '.planning/phases/01-cart';
export const getPlanPath = (id) => `${PHASE}/${id}-PLAN.md`;
export const getTaskFile = (id, taskNumber) => `src/${id}-${taskNumber}.txt`;

export const CHECKPOINT = `<task type="checkpoint:human-verify" gate="blocking">
  <name>Look at the cart</name>
  <what-built>The cart</what-built>
  <how-to-verify>Open it</how-to-verify>
</task>`;

export function buildTaskXml(id, number, name, verify = `<automated>test -f ${getTaskFile(id, number)}</automated>`) {
  return `<task type="auto">
  <name>${name}</name>
  <files>${getTaskFile(id, number)}</files>
  <action>Write ${getTaskFile(id, number)}</action>
  <verify>${verify}</verify>
</task>`;
}

export function buildPlanText(title, tasks, dependsOn = []) {
  return `---\ndepends_on: [${dependsOn}]\n---\n\n<objective>\n${title}\n</objective>\n\n<tasks>\n${tasks.join('\n')}\n</tasks>\n`;
}

const PLANS = {
  [getPlanPath('01-01')]: buildPlanText('Add the cart', [
    buildTaskXml('01-01', 1, 'Store the items'),
    buildTaskXml('01-01', 2, 'Add them up'),
  ]),
  [getPlanPath('01-02')]: buildPlanText('Add the checkout', [buildTaskXml('01-02', 1, 'Take the money')], ['01-01']),
};

const AGENT = String.raw`
const fs = require('fs');
const path = require('path');
const { RALPH_STAGE: stage, RALPH_PLAN: plan, RALPH_TASK: task, RALPH_ITERATION: iteration, RALPH_PHASE: phase } = process.env;
const write = (file, text) => (fs.mkdirSync(path.dirname(file), { recursive: true }), fs.writeFileSync(file, text));
const prompt = fs.readFileSync(0, 'utf8');
const document = (text) => write(/[Ww]rite \x60([^\x60]+\.md)\x60/.exec(prompt)[1], text);
const isSet = (flag) => fs.existsSync(path.join(__dirname, flag + '-' + (task ? plan + '-' + task : stage)));
write(path.join(__dirname, 'prompt-' + (plan ?? 'prp') + '-' + iteration), prompt);

const work = {
  task: () => write('src/' + plan + '-' + task + '.txt', 'Made by iteration ' + iteration + '\n'),
  verify: () => document('---\nstatus: passed\n---\n# Verification\n'),
  investigate: () => document('# Investigation: Totals\n\n## Problem Statement\n\nThe total is wrong.\n'),
  repair: () => write('src/repaired.txt', prompt),
  plan: () => phase ? write('.planning/phases/' + phase + '-pay/' + phase + '-01-PLAN.md',
    '<task type="auto"><name>Pay</name><verify><automated>test -f src/' + phase + '-01-1.txt</automated></verify></task>'
  ) : document('# Feature: Totals\n\n## Summary\n\nRound once.\n\n### Task 1: Round\n'),
};
const timer = setInterval(() => {
  if (isSet('hold')) return;
  clearInterval(timer);
  if (isSet('stuck')) return console.log('---\nEXIT_SIGNAL: STUCK: no database\n---');
  work[stage]();
  console.log('Done.\n\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---');
}, 50);
`;

/** The fixture project in `parent`, beside its agent and its worktrees. */
export function createShopFixture(parent, { name = 'shop', subdirectory = '' } = {}) {
  const checkout = path.join(parent, name);
  const root = path.join(checkout, subdirectory);
  const agentDirectory = path.join(parent, `${name}-agent`);
  const runGit = (...args) => execFileSync('git', args, { cwd: checkout, encoding: 'utf8', stdio: 'pipe' }).trim();
  const openClient = () => Client.open(root, path.join(__dirname, '..', '..', 'dist', 'runner.js'));

  const shop = {
    checkout,
    root,
    git: runGit,
    write: (files) => writeFiles(root, files),
    hasFile: (file) => fs.existsSync(path.join(root, file)),
    /** `step` is a plan and a task, as in `01-01-2`, or a stage. */
    hold: (step) => writeFiles(agentDirectory, { [`hold-${step}`]: '' }),
    release: (step) => writeFiles(agentDirectory, { [`hold-${step}`]: null }),
    setStuck: (step, isStuck = true) => writeFiles(agentDirectory, { [`stuck-${step}`]: isStuck ? '' : null }),
    readPrompt: (id, iteration) => fs.readFileSync(path.join(agentDirectory, `prompt-${id}-${iteration}`), 'utf8'),
    send: async (request) => (await openClient()).send(request),
    listRuns: async () => (await openClient()).list(),
    findRun: async (id) => (await shop.listRuns()).find((run) => run.plan?.id === id),

    create({ files = {}, config = {}, repository = true } = {}) {
      writeFiles(agentDirectory, { 'agent.cjs': AGENT });
      const scripted = { kind: 'command', command: [process.execPath, path.join(agentDirectory, 'agent.cjs')] };
      const agent = { sandbox: false, ...(config.agent ?? scripted) };
      const settings = JSON.stringify(
        { ...config, agent, loop: { mutation: 'off', pipeline: false, ...config.loop } },
        null,
        2,
      );
      writeFiles(root, { 'README.md': '# Shop\n', 'ralph-worktrees.yaml': settings, ...PLANS, ...files });
      if (repository) shop.initRepository();
      return shop;
    },

    initRepository() {
      runGit('init', '--initial-branch=main');
      const settings = { 'user.name': 'Test', 'user.email': 'test@example.invalid', 'commit.gpgSign': 'false' };
      for (const setting of Object.entries(settings)) runGit('config', ...setting);
      runGit('add', '.');
      runGit('commit', '-m', 'Start');
    },

    /** Runs outlive their window, so a test has to stop the runs that it started. */
    async stopRuns() {
      if (!fs.existsSync(path.join(checkout, '.git'))) return;
      const opened = await openClient();
      const activeRuns = opened.list().filter((run) => !run.parent && listAvailableActions(run).includes('stop'));
      for (const { id } of activeRuns) await opened.send({ type: 'stop', run: id });
    },
  };
  return shop;
}
