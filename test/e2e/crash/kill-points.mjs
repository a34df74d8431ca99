// Preloaded into the runner, which then kills itself at each point in RALPH_KILL_POINTS. A point is a count of
// milestones in the journals, then a count of steps: disk writes, and the moments before and after spawning a child. It
// triggers before the next milestone at the latest, so it falls within the run on a machine of any speed.
import { ChildProcess } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const MILESTONE =
  /"type":"(created|generated|iteration-started|agent-ended|judged|summarised|landing|integrated|merged)"/g;
const WRITES = ['appendFileSync', 'writeFileSync', 'writeSync', 'renameSync', 'rmSync'];

const readOrEmpty = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');

function readJournals(runsDirectory) {
  const ids = fs.existsSync(runsDirectory) ? fs.readdirSync(runsDirectory) : [];
  return ids.map((id) => readOrEmpty(path.join(runsDirectory, id, 'journal.jsonl'))).join('');
}

/** Instead of a count, a point may name a `job`, reached once an agent has begun it, or an `event`. */
function isReached(journals, { milestones, job, event }) {
  if (event) return journals.includes(`"type":"${event}"`);
  return job ? journals.includes(`"job":"${job}`) : (journals.match(MILESTONE) ?? []).length >= milestones;
}

function installKillPoint(stateDirectory, { points, log }) {
  const point = points[readOrEmpty(log).split('\n').length - 1];
  if (!point) return;
  let isKilling = false;
  const countStep = (data) => {
    if (isKilling || !isReached(readJournals(path.join(stateDirectory, 'runs')), point)) return;
    if (point.steps-- > 0 && !String(data).match(MILESTONE)) return;
    isKilling = true;
    fs.appendFileSync(log, `${new Date().toISOString()}\n`);
    process.kill(process.pid, 'SIGKILL');
  };
  for (const name of WRITES) {
    const write = fs[name];
    fs[name] = (...args) => (countStep(args[1]), write(...args));
  }
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (...args) {
    countStep();
    const result = spawn.apply(this, args);
    countStep();
    return result;
  };
}

if (process.argv[1]?.endsWith('runner.js'))
  installKillPoint(process.argv[2], JSON.parse(process.env.RALPH_KILL_POINTS));
