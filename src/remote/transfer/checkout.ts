// The parts of the user's checkout that a job needs: packed on the local host, and recreated in the job.
import fs from 'node:fs';
import path from 'node:path';
import { CONFIG_FILE } from '../../config/schema';
import { runGit } from '../../git/git';
import { resolveBranchTip } from '../../git/repository';
import { readStatus } from '../../git/status';
import { findOverlay, listPlanningFiles, listPlanningPathspecs } from '../../planning/overlay/copy-overlay';
import { TEMPLATES } from '../../planning/planning-inputs';
import { capturePlanning } from '../../planning/snapshot';
import type { Origin } from '../../runs/model/events';
import { getOriginDirectory } from '../../runs/model/paths';
import type { ProjectRef } from '../../runs/policy/requests';
import { RalphError } from '../../util/errors';
import { readBytes, tryLstat } from '../../util/files';
import { formatList } from '../../util/format';
import { computeDigest } from '../../util/text';
import { listFilesRecursively, putFile } from '../../worktrees/files';
import { isPlanning, PLANNING } from '../../worktrees/overlay-paths';
import { filterIgnored } from '../../worktrees/snapshot';
import { toRepositoryPath } from '../../worktrees/workspace';
import type { Manifest } from './manifest';
import { readStateFiles, type StateCommit, type StateCommitContents } from './state-ref';

const CHECKOUT_PREFIX = 'home/';
const OS_METADATA_FILES = /(^|\/)(\.DS_Store|Thumbs\.db)$/;

/** Describes what a push would expose that the user keeps out of git. Returns null if there is nothing. */
export async function describePrivatePlanning(project: ProjectRef): Promise<string | null> {
  const overlay = await findOverlay(project.checkout, project.subfolder, []);
  if (overlay.allPlanning) return `${PLANNING} is kept out of git`;
  const planning = overlay.files.filter((file) => isPlanning(file) && !OS_METADATA_FILES.test(file));
  const ignored = await filterIgnored(
    project.checkout,
    planning.map((file) => toRepositoryPath(project, file)),
  );
  return ignored.length ? `git ignores ${formatList(ignored, 3)}` : null;
}

/** A filtered file's real content is not in git's objects, which are all that is transferred. */
export async function requireNoFilters({ checkout }: ProjectRef): Promise<void> {
  for (const [filter, name] of Object.entries({ lfs: 'Git LFS', 'git-crypt': 'git-crypt' })) {
    if (await runGit(checkout, ['ls-files', '--', `:(attr:filter=${filter})`]))
      throw new RalphError('actions', `The repository uses ${name}, whose files a job would not get. Run it here.`);
  }
}

/** Packs the checkout's branch, and the files that apply without being committed: plans, config and templates. */
export async function packCheckout(
  origin: Origin,
): Promise<Required<Omit<StateCommitContents, 'manifest'>> & Pick<Manifest, 'home'>> {
  const { checkout, subfolder, branch } = origin;
  const projectDir = getOriginDirectory(origin);
  const [commit, overlay, { entries }, identity, snapshot] = await Promise.all([
    resolveBranchTip(checkout, branch),
    findOverlay(checkout, subfolder, []),
    readStatus(checkout, ['--', ...listPlanningPathspecs(subfolder)]),
    runGit(checkout, ['var', 'GIT_AUTHOR_IDENT']),
    capturePlanning(origin),
  ]);
  const templates = listFilesRecursively(path.join(snapshot.directory, TEMPLATES)).map(
    (file) => `${TEMPLATES}/${file}`,
  );
  const files = new Map<string, Buffer>();
  for (const file of [CONFIG_FILE, ...templates, ...listPlanningFiles(overlay, projectDir)]) {
    const content = readBytes(path.join(isPlanning(file) ? projectDir : snapshot.directory, file));
    if (content) files.set(CHECKOUT_PREFIX + toRepositoryPath(origin, file), content);
  }
  const [, name = '', email = ''] = /^(.*) <(.*)>/.exec(identity) ?? [];
  const deleted = entries.flatMap((entry) => (tryLstat(path.join(checkout, entry.path)) ? [] : entry.path));
  const directory = path.basename(checkout);
  const user = { name, email };
  const version = computeDigest(
    JSON.stringify([commit, deleted, [...files].map(([file, content]) => [file, computeDigest(content)])]),
  );
  const checkoutInfo = {
    folder: directory,
    subfolder,
    branch,
    commit,
    deleted,
    ignoresPlanning: overlay.allPlanning,
    user,
    version,
  };
  return { home: checkoutInfo, files, removedDirectories: [CHECKOUT_PREFIX.slice(0, -1)], commits: [commit] };
}

/** Recreates the checkout in a new repository that has fetched `stateCommit`. */
export async function unpackCheckout(checkout: string, stateCommit: StateCommit): Promise<void> {
  const { home: checkoutInfo } = stateCommit.manifest;
  for (const [key, value] of Object.entries(checkoutInfo.user))
    await runGit(checkout, ['config', `user.${key}`, value]);
  await runGit(checkout, ['checkout', '--quiet', '-B', checkoutInfo.branch, checkoutInfo.commit]);
  if (checkoutInfo.ignoresPlanning)
    putFile(path.join(checkout, '.git', 'info', 'exclude'), `/${toRepositoryPath(checkoutInfo, PLANNING)}\n`);
  for (const file of checkoutInfo.deleted) fs.rmSync(path.join(checkout, file), { force: true });
  for (const [name, content] of await readStateFiles(checkout, stateCommit, (fileName) =>
    fileName.startsWith(CHECKOUT_PREFIX),
  ))
    putFile(path.join(checkout, name.slice(CHECKOUT_PREFIX.length)), content);
}
