// Resolves a panel's project and run, or throws the reason why it cannot be shown.
import type { Client } from '../../client/client';
import type { Iteration, Run, RunSummary } from '../../runs/model/model';
import { formatExternalWriteWarning } from '../../runs/report/describe';
import { RalphError } from '../../util/errors';
import { toSingleLine } from '../../util/format';
import type { Link } from '../../webview/protocol/views';
import { formatRunName, joinInline } from '../state/labels';
import type { PanelProject } from './host';

export function requireProject(project: PanelProject | null | undefined): PanelProject {
  if (project) return project;
  throw new RalphError('no-project', 'This project is no longer in the workspace. Add its folder to see it again.');
}

export function requireRun({ client }: PanelProject, runId: string): { client: Client; run: Run } {
  if (!client) throw new RalphError('no-client', 'Runs can be shown only in a trusted folder with a git repository.');
  const run = client.findRun(runId);
  if (!run) throw new RalphError('no-run', 'This run no longer exists. The Runs view lists the existing runs.');
  return { client, run };
}

export function getRunHeading(run: RunSummary): { label: string; title: string } {
  return { label: toSingleLine(formatRunName(run), 40), title: run.title };
}

export const getRunReference = (run: RunSummary): { runId: string; label: string; title: string } => ({
  runId: run.id,
  ...getRunHeading(run),
});

/** `Claude Code · sonnet`, omitting what the journal does not record. */
export const formatAgentLabel = ({ agentName, model }: Iteration): string => joinInline(agentName, model);

/** An issue or a pull request. */
export const toLink = (link: Link | undefined): Link => (link ? { number: link.number, url: link.url } : null);

export const listRunWarnings = ({ externalWrites }: RunSummary): string[] =>
  externalWrites.length ? [formatExternalWriteWarning(externalWrites)] : [];
