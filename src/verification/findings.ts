// Finds the parts of a change that need the user's judgement, without a model.
import { auditChange } from '../audit/audit-change';
import { decodeBlobText, readChangeBetween } from '../audit/change/read-change';
import type { AuditedTask, Finding, Severity } from '../audit/change/types';
import type { FileChange } from '../checks/types';
import { CONFIG_FILE } from '../config/schema';
import { getBaseCopyPath, listPlanningFiles } from '../planning/overlay/copy-overlay';
import type { Fingerprints } from '../planning/overlay/fingerprints';
import { isPlanPath } from '../plans/formats/gsd/discover';
import { GSD_CONFIG } from '../plans/formats/gsd/paths';
import { normalizePlanText } from '../plans/model/normalize-text';
import { listRunTree, type RunReader } from '../run-context/context';
import { getWorkspace } from '../run-context/locations';
import type { Run } from '../runs/model/model';
import { isActive } from '../runs/model/queries';
import { isRunInProject } from '../runs/policy/requests';
import { readBytes } from '../util/files';
import type { Snapshot } from '../worktrees/snapshot';
import { isNamed, toAbsolutePath, type Workspace } from '../worktrees/workspace';
import { listAcceptanceFiles } from './acceptance-tests';

const CONFIG_FILES = [CONFIG_FILE, GSD_CONFIG];

const isSetting = (file: string): boolean => CONFIG_FILES.includes(file) || isPlanPath(file);

export const createOutOfBoundsFinding = (file: string, message: string): Finding => ({
  kind: 'out-of-bounds',
  file,
  line: 1,
  message,
  severity: 'held',
});

function isSettingEdit({ path, before, after }: FileChange): boolean {
  // Writing a new plan is work like any other; changing what was asked for is not.
  if (isPlanPath(path)) return before !== null && normalizePlanText(before) !== normalizePlanText(after);
  return CONFIG_FILES.includes(path) && before?.replace(/\s/g, '') !== after?.replace(/\s/g, '');
}

/** Plans and settings in the overlay that differ from what the run was given. No commit would show these. */
export function listEditedOverlaySettings(
  workspace: Workspace,
  changed: Fingerprints['hasChanged'] = () => true,
): FileChange[] {
  return listPlanningFiles(workspace.overlay, getBaseCopyPath(workspace, ''))
    .filter((file) => isSetting(file) && changed(file))
    .map((path) => ({
      path,
      before: decodeBlobText(readBytes(getBaseCopyPath(workspace, path))),
      after: decodeBlobText(readBytes(toAbsolutePath(workspace, path))),
    }))
    .filter(isSettingEdit);
}

/** The other plans of the same phase that are being worked on now. */
export function listRunningPeers({ run, services }: RunReader): Run[] {
  if (!run.plan) return [];
  return services
    .listRuns()
    .filter((other) => other.id !== run.id && other.plan?.folder === run.plan?.folder)
    .filter((other) => isRunInProject(other, run.origin) && isActive(other) && !other.integrated)
    .map((other) => services.getRun(other.id));
}

function findPeerFileEdits(ctx: RunReader, files: string[]): Finding[] {
  const undeclaredFiles = files.filter((file) => !isNamed(ctx.run.spec.files, file));
  return (undeclaredFiles.length && !ctx.run.pendingMerge ? listRunningPeers(ctx) : []).flatMap((peer) =>
    undeclaredFiles
      .filter((file) => peer.spec.files.includes(file))
      .map((path) => createOutOfBoundsFinding(path, `${path} belongs to plan ${peer.plan?.id}, which is running`)),
  );
}

export async function collectFindings(
  ctx: RunReader,
  change: Pick<Snapshot, 'tree' | 'files'> & { from: string; changed?: Fingerprints['hasChanged'] },
  task: AuditedTask,
  commands: string[],
): Promise<{ findings: Finding[]; changes: FileChange[] }> {
  const workspace = getWorkspace(ctx);
  const { files, tree } = await readChangeBetween(workspace.root, change.from, change.tree, workspace.subfolder);
  const changedPaths = new Set(change.files);
  const changes = files.filter(({ path }) => changedPaths.has(path));
  const settings = [...changes.filter(isSettingEdit), ...listEditedOverlaySettings(workspace, change.changed)];
  const findings = [
    ...(await auditChange({ files: changes.filter(({ path }) => !isSetting(path)), tree, task, commands })),
    ...settings.map(({ path }) => ({
      ...createOutOfBoundsFinding(path, `${isPlanPath(path) ? 'The plan' : 'The configuration'} ${path} was edited`),
      alwaysAsks: true,
    })),
    ...findPeerFileEdits(ctx, change.files),
    ...listRunTree(ctx)
      .flatMap(listAcceptanceFiles)
      .filter((file) => changedPaths.has(file))
      .map((file) => createOutOfBoundsFinding(file, `The acceptance test ${file} was edited`)),
  ];
  return { findings, changes };
}

/** Formats the findings of one `severity` as messages that name their files. */
export function formatFindings(findings: Finding[], severity: Severity): string[] {
  return findings
    .filter((finding) => finding.severity === severity)
    .map(({ file, message }) => (message.includes(file) ? message : `${file}: ${message}`));
}
