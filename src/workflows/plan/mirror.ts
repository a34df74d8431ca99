// Writes the run's state to LOOP-STATE.md, fix_plan.md and status.json, which agents and other tools read.
import fs from 'node:fs';
import path from 'node:path';
import { readSignal } from '../../agents/common/exit-signal';
import { getLoopFiles } from '../../planning/loop-files';
import { formatTableRow } from '../../prompts/markdown';
import { renderProgressFiles } from '../../prompts/ralph-files';
import { loadRunTemplates } from '../../run-context/locations';
import { getPlanningDirectory } from '../../run-context/planning-directory';
import type { PlanRun } from '../../runs/model/model';
import { isAccepted, isActive, isFinished } from '../../runs/model/queries';
import { getProjectDirectory } from '../../runs/model/paths';
import { toSingleLine } from '../../util/format';

function getLoopStatus(run: PlanRun): string {
  if (isFinished(run) || run.summarised) return 'complete';
  if (run.state === 'stuck') return run.code === 'iterations' ? 'max_reached' : 'stuck';
  return isActive(run) ? 'running' : 'stopped';
}

function renderLoopState(run: PlanRun): string {
  const { plan } = run;
  const rows = run.iterations
    .filter((iteration) => iteration.agent)
    .map(({ number, title, commit, judgement, agent, rewound }) => {
      const status = rewound ? 'rewound' : commit ? 'complete' : (judgement?.verdict ?? agent?.outcome ?? '');
      return formatTableRow([
        number,
        plan.number,
        title,
        status,
        commit?.slice(0, 7) ?? '-',
        readSignal(agent?.message ?? '').signal ?? '-',
      ]);
    });
  return loadRunTemplates(run).render('LOOP-STATE.md', {
    STARTED: run.startedAt ?? run.createdAt,
    PHASE: plan.phase ?? 'none',
    STATUS: getLoopStatus(run),
    ITERATION: run.iteration,
    MAX_ITERATIONS: run.maxIterations,
    FAILURES: run.failures,
    STUCK_REASON: run.state === 'stuck' ? `\nStuck reason: ${toSingleLine(run.reason, 500)}` : '',
    ROWS: rows.join('\n'),
  });
}

/**
 * Writes in place, since git might report a temporary sibling as a change, and without truncating first, which makes
 * ext4 flush.
 */
function overwriteFile(file: string, text: string): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text, { flag: fs.existsSync(file) ? 'r+' : 'w' });
  fs.truncateSync(file, Buffer.byteLength(text));
}

/** Does nothing until this loop has made progress: before that, the user or `ralph` owns the files. */
export function mirrorRun(run: PlanRun): void {
  const { plan } = run;
  const projectDir = getProjectDirectory(run);
  if (!run.hasWorktree || !(run.iteration || run.questionsAsked || run.summarised) || !fs.existsSync(projectDir))
    return;
  const tasks = run.tasks.map((task) => ({ ...task, done: isAccepted(task) }));
  const files = renderProgressFiles(getPlanningDirectory(run.origin), { ...run, ...plan, tasks, status: run.state });
  files.set(getLoopFiles(run).loopState, renderLoopState(run));
  for (const [name, text] of files) overwriteFile(path.join(projectDir, name), text);
}
