// Read-only commands.
import * as vscode from 'vscode';
import { resolveRevision } from '../../git/repository';
import { groupArtifacts } from '../../prp/artifacts';
import { layout } from '../../runs/journal/layout';
import type { Run } from '../../runs/model/model';
import { getWorkRange, listAllIterations } from '../../runs/model/queries';
import type { Panels } from '../panels/panels';
import { escapeUiText, formatRunTitle } from '../state/labels';
import { countProjectOpenItems } from '../state/project-state';
import { type Changes, openChanges } from '../views/changes';
import type { RunLog } from '../views/run-log';
import { log } from '../workspace/log';
import type { Projects } from '../workspace/projects';
import { type Chooser, pickOne } from './chooser';
import { requireClient } from './send';

export async function showRun(chooser: Chooser, panels: Panels): Promise<void> {
  const { project, run } = await chooser.chooseRun('run', 'see', 'There is no run yet. Start a loop from a plan.');
  panels.showRun(project, run.id, chooser.target?.iteration);
}

export async function showGate(chooser: Chooser, panels: Panels): Promise<void> {
  const { project, run } = await chooser.chooseRun('review', 'review', 'No gate is waiting.');
  panels.showGate(project, run.id);
}

export async function showReview(chooser: Chooser, panels: Panels, projects: Projects): Promise<void> {
  // If any run has pending review items, only such runs are candidates.
  const hasPendingItems = projects.all.some((project) => countProjectOpenItems(project) > 0);
  const { project, run } = await chooser.chooseRun(
    hasPendingItems ? 'toCheck' : 'report',
    'review',
    'Nothing has run yet.',
  );
  panels.showReview(project, run.id);
}

export async function showPhaseGraph(chooser: Chooser, panels: Panels): Promise<void> {
  if (chooser.target?.runId ?? chooser.target?.roadmap) {
    const project = await chooser.chooseProject();
    const run = chooser.findNamedRun(project);
    if (run?.phase) return panels.showGraph(project, { phaseFolder: run.phase.folder });
    const roadmap = run?.milestone?.root ?? chooser.target?.roadmap;
    if (roadmap) return panels.showGraph(project, { roadmap });
  }
  const { project, phase } = await chooser.choosePhase('graph', 'see');
  panels.showGraph(project, { phaseFolder: phase.folder });
}

export async function showArtifacts(chooser: Chooser, panels: Panels): Promise<void> {
  const project = await chooser.chooseProject();
  const { runId, paths } = chooser.target ?? {};
  if (runId) return panels.showArtifacts(project, { runId });
  if (paths) return panels.showArtifacts(project, { paths });
  const runChoices = project.runs
    .filter((run) => run.kind === 'prp')
    .map((run) => ({
      label: escapeUiText(formatRunTitle(run)),
      description: escapeUiText(run.title),
      source: { runId: run.id },
    }));
  const checkoutChoices = groupArtifacts(project.artifacts).map(({ name, artifacts }) => ({
    label: escapeUiText(name),
    description: [...new Set(artifacts.map(({ kind }) => kind))].join(', '),
    source: { paths: artifacts.map(({ path }) => path) },
  }));
  const emptyMessage = 'There are no PRP artifacts yet. Start PRP from Issue makes them.';
  panels.showArtifacts(
    project,
    (await pickOne([...runChoices, ...checkoutChoices], 'Whose artifacts?', emptyMessage)).source,
  );
}

export async function showLog(chooser: Chooser, projects: Projects, runLog: RunLog): Promise<void> {
  if (!projects.all.some((project) => project.runs.length)) return log.show();
  const { project, run } = await chooser.chooseRun('run', 'see the log of');
  runLog.show(
    `${formatRunTitle(run)}: ${run.title}`,
    layout.getLogPath((await requireClient(project)).stateDirectory, run.id),
  );
}

/** The range of the run's accepted work or, if there is none, of its latest attempt or of manual commits. */
async function getRunDiffRange(run: Run): Promise<Pick<Changes, 'from' | 'to'>> {
  if (run.head !== run.base) return getWorkRange(run);
  const attempt = run.iterations.findLast(({ snapshot, rewound }) => snapshot && !rewound)?.snapshot;
  return {
    from: run.base,
    to: attempt ?? (await resolveRevision(run.origin.checkout, `refs/heads/${run.branch}`)) ?? '',
  };
}

export async function showChanges(chooser: Chooser): Promise<void> {
  const { project, run: summary } = await chooser.chooseRun('changes', 'see the changes of', 'No run has changes yet.');
  const client = await requireClient(project);
  const run = client.findRun(summary.id);
  if (!run) throw new vscode.CancellationError();
  const { diff, iteration: number, paths, line } = chooser.target ?? {};
  const iteration = listAllIterations(run).find((candidate) => candidate.number === number);
  const iterationRange = iteration && { from: iteration.from, to: iteration.commit ?? iteration.snapshot ?? '' };
  const title = iteration ? `${formatRunTitle(run)}, iteration ${iteration.number}` : formatRunTitle(run);
  await openChanges(project, client, {
    title,
    file: paths?.[0],
    line,
    runId: run.id,
    ...(diff ?? iterationRange ?? (await getRunDiffRange(run))),
  });
}
