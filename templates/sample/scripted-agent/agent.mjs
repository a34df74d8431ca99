// A scripted stand-in for a coding agent. It thinks nothing: it copies prepared work into the worktree.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const { RALPH_STAGE, RALPH_PHASE, RALPH_PLAN, RALPH_TASK } = process.env;
const prompt = fs.readFileSync(0, 'utf8');

async function say(text) {
  console.log(text);
  await sleep(700);
}

function prepared(name) {
  const folder = new URL(`work/${name}`, import.meta.url);
  return fs.existsSync(folder) ? folder : null;
}

async function doTask() {
  const isRetry = prompt.includes('Why the last attempt failed');
  const name = `${RALPH_PLAN}-${RALPH_TASK}`;
  const work = (!isRetry && prepared(`${name}-first-try`)) || prepared(name);
  if (!work) return 'STUCK: the scripted agent knows only the tasks that came with the sample';
  await say(isRetry ? '(scripted agent) Read why the last attempt failed.' : '(scripted agent) Read the task.');
  fs.cpSync(work, '.', { recursive: true });
  await say('Wrote the code and its test.');
  return 'TASK_COMPLETE';
}

async function plan() {
  const work = prepared(`plan-${RALPH_PHASE}`);
  if (!work) return 'STUCK: the scripted agent can plan only the phases that came with the sample';
  await say('(scripted agent) Read the roadmap, and the code of the phase before.');
  fs.cpSync(work, '.', { recursive: true });
  return 'PLAN_COMPLETE';
}

/** Returns YAML with the prepared answer to each criterion that the prompt numbers. It omits an unknown one. */
function answerCriteria() {
  const answers = JSON.parse(fs.readFileSync(new URL('criteria.json', import.meta.url), 'utf8'));
  const criteria = [...prompt.matchAll(/^(\d+)\. (.+)$/gm)].flatMap(([, id, text]) =>
    Object.hasOwn(answers, text) ? { id: Number(id), status: 'met', ...answers[text] } : [],
  );
  return `criteria: ${JSON.stringify(criteria)}`;
}

async function verify() {
  await say('(scripted agent) Read the merged code.');
  // After a repair, the answer goes in the last message and not in a report.
  const reportPath = /^Write `(.+VERIFICATION\.md)`/m.exec(prompt)?.[1];
  const body = 'These answers were prepared; a real agent would check each claim here.';
  if (reportPath) fs.writeFileSync(reportPath, `---\nstatus: passed\n${answerCriteria()}\n---\n\n${body}\n`);
  else console.log(`\`\`\`yaml\n${answerCriteria()}\n\`\`\``);
  return 'PHASE_COMPLETE';
}

async function repair() {
  await say('(scripted agent) A real agent would act on your note. This one only records that it came.');
  fs.appendFileSync('README.md', '\nChanges were requested in review.\n');
  return 'TASK_COMPLETE';
}

const signal = await ({ task: doTask, plan, verify }[RALPH_STAGE] ?? repair)();
console.log(`---\nEXIT_SIGNAL: ${signal}\n---`);
