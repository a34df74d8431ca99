// Allows what the sandbox has denied.
import { addSandboxGrant } from '../../config/edit';
import { CONFIG_FILE, type SandboxGrant } from '../../config/schema';
import { isActive } from '../../runs/model/queries';
import { listAvailableActions } from '../../runs/policy/actions';
import { escapeUiText } from '../state/labels';
import { findRunById } from '../state/lookups';
import type { CommandTarget } from '../state/project-state';
import { executeCommand } from '../ui/execute';
import { showNotification } from '../ui/messages';
import type { Project } from '../workspace/project';
import { type Chooser, pickOne } from './chooser';
import { savePlans, sendRequest } from './send';

function pickDenial(project: Project): Promise<{ runId: string; grant: SandboxGrant }> {
  const choices = project.runs.flatMap(({ id }) =>
    (project.run(id)?.notices ?? []).flatMap(({ grant }) =>
      grant ? { runId: id, grant, label: escapeUiText(`${grant.list}: ${grant.value}`), description: id } : [],
    ),
  );
  return pickOne(choices, 'What should the sandbox allow?', 'The sandbox has denied nothing.');
}

/** Writes the line of config that a denial names. `argument` may have a grant and no project. */
export async function allowInSandbox(chooser: Chooser, argument: unknown): Promise<void> {
  const project = await chooser.chooseProject();
  const named = (argument ?? {}) as Partial<CommandTarget>;
  const { runId, grant } = named.grant ? { runId: named.runId, grant: named.grant } : await pickDenial(project);
  await savePlans(project);
  addSandboxGrant(project.root, grant);
  const run = findRunById(project, runId);
  if (run && isActive(run)) await sendRequest(project, { type: 'reconcile', run: run.id, reloadConfig: true });
  const target = { root: project.root, runId };
  showNotification('info', `Added ${grant.value} to agent.sandbox.${grant.list} in ${CONFIG_FILE}.`, {
    ...(run && listAvailableActions(run).includes('resume') && { Resume: () => executeCommand('resumeLoop', target) }),
    'Open Configuration': () => executeCommand('openConfiguration', target),
  });
}
