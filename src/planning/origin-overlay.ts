// The overlay of a run that starts from the user's branch.
import path from 'node:path';
import { isGsdPath } from '../plans/formats/gsd/paths';
import { getPlanningDirectory } from '../run-context/planning-directory';
import type { Origin } from '../runs/model/events';
import { getOriginDirectory } from '../runs/model/paths';
import { tryLstat } from '../util/files';
import type { Overlay } from '../worktrees/overlay-paths';
import type { Workspace } from '../worktrees/workspace';
import { copyMissingFiles, copyPlanningFiles, findOverlay, listPlanningFiles } from './overlay/copy-overlay';
import { isPlanningInput, listPlanningInputs } from './planning-inputs';

/** Lists the outermost symbolic links below `.planning` that lead to a planning input. */
function listPlanningLinks(projectDirectory: string): string[] {
  const linkByPath = new Map<string, string | undefined>();
  const findLink = (file: string): string | undefined => {
    if (!file.includes('/') || linkByPath.has(file)) return linkByPath.get(file);
    const isLink = tryLstat(path.join(projectDirectory, file))?.isSymbolicLink();
    return linkByPath.set(file, findLink(path.posix.dirname(file)) ?? (isLink ? file : undefined)).get(file);
  };
  const planningInputs = listPlanningInputs(projectDirectory).filter(isGsdPath);
  return [...new Set(planningInputs.flatMap((file) => findLink(file) ?? []))];
}

export async function findOriginOverlay(origin: Origin, copyGlobs: string[]): Promise<Overlay> {
  const overlay = await findOverlay(origin.checkout, origin.subfolder, copyGlobs, getPlanningDirectory(origin));
  const links = listPlanningLinks(getOriginDirectory(origin));
  return links.length ? { ...overlay, links } : overlay;
}

/** The checkout supplies only what a snapshot must not contain, such as `.env` and images. */
export function copyOriginOverlay(workspace: Workspace, origin: Origin): void {
  const [snapshotDirectory, checkoutDirectory] = [getPlanningDirectory(origin), getOriginDirectory(origin)];
  const { overlay } = workspace;
  const inputs = listPlanningFiles(overlay, snapshotDirectory).filter(isPlanningInput);
  const others = listPlanningFiles({ ...overlay, links: [] }, checkoutDirectory).filter(
    (file) => !isPlanningInput(file),
  );
  copyPlanningFiles(workspace, snapshotDirectory, inputs);
  copyPlanningFiles(workspace, checkoutDirectory, others);
  copyMissingFiles(workspace, checkoutDirectory, overlay.files);
}
