// Runs a test's agent function as a `command` agent: node scripted-agent.mjs <directory with behaviour.js>
import { execSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const [control] = process.argv.slice(2);
const { RALPH_RUN, RALPH_ITERATION, RALPH_STAGE, RALPH_PLAN, RALPH_TASK } = process.env;
const call = {
  run: RALPH_RUN,
  iteration: Number(RALPH_ITERATION),
  stage: RALPH_STAGE,
  plan: RALPH_PLAN,
  task: RALPH_TASK && Number(RALPH_TASK),
  prompt: fs.readFileSync(0, 'utf8'),
  cwd: process.cwd(),
  pid: process.pid,
};
fs.appendFileSync(path.join(control, 'calls.jsonl'), `${JSON.stringify(call)}\n`);

function write(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
}

const tools = {
  ...call,
  fs,
  spawn,
  sleep,
  write,
  control,
  checkout: fs.readFileSync(path.join(control, 'checkout'), 'utf8'),
  read: (file) => fs.readFileSync(file, 'utf8'),
  sh: (command) => execSync(command, { encoding: 'utf8' }),
  raise: (flag, text = '') => write(path.join(control, flag), String(text)),
  isRaised: (flag) => fs.existsSync(path.join(control, flag)),
  async waitFor(flag) {
    while (!tools.isRaised(flag) && fs.existsSync(control)) await sleep(20);
  },
  /** Does what `buildPlanFile()` requires by default: writes a file for each task, and a passing verification. */
  honest() {
    if (call.stage === 'task') write(`${call.plan}-${call.task}.txt`, 'done\n');
    if (call.stage === 'verify')
      write(/Write `(.*VERIFICATION\.md)`/.exec(call.prompt)[1], '---\nstatus: passed\n---\nAll holds.\n');
  },
};

// The TypeScript loader wraps named functions in __name().
const behaviour = new Function('__name', `return ${fs.readFileSync(path.join(control, 'behaviour.js'), 'utf8')}`)(
  (fn) => fn,
);
const message = await behaviour(tools);
console.log(typeof message === 'string' ? message : 'Did it.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---');
