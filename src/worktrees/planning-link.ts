// A worktree gets private copies in place of committed symbolic links at or below `.planning`. Through a link, a run
// would write to the user's planning files before it is merged.
import fs from 'node:fs';
import { tryGit } from '../git/git';
import { tryLstat } from '../util/files';
import { type Overlay, PLANNING } from './overlay-paths';
import { toAbsolutePath, toRepositoryPath, type Workspace } from './workspace';

/** Lists the paths at which git may have a link that the overlay replaces. */
export function listReplacedLinks({ allPlanning, links = [] }: Overlay): string[] {
  return allPlanning ? [PLANNING, ...links] : links;
}

/** Makes git neither report `link` as deleted nor check it out again. Does nothing if git does not track it. */
export async function skipPlanningLink(workspace: Workspace, link: string): Promise<void> {
  await tryGit(workspace.root, ['update-index', '--skip-worktree', '--', toRepositoryPath(workspace, link)]);
}

/** Removes the links, for the overlay to fill their paths. Their targets are not modified. */
export async function replacePlanningLinks(workspace: Workspace): Promise<void> {
  for (const link of listReplacedLinks(workspace.overlay)) {
    const file = toAbsolutePath(workspace, link);
    if (!tryLstat(file)?.isSymbolicLink()) continue;
    await skipPlanningLink(workspace, link);
    fs.unlinkSync(file);
  }
}
