// Uploads a run to GitHub Actions.
import { randomUUID } from 'node:crypto';
import { connectGitHub, type GitHubConnection } from '../../delivery/pull-request/connection';
import { listOverlayEdits } from '../../planning/overlay/edits';
import {
  listRunWithDescendants,
  recordNotice,
  type RunContext,
  type RunReader,
  type RunWriter,
} from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import { layout } from '../../runs/journal/layout';
import { loadSecrets } from '../../runs/journal/secrets';
import type { RunSummary } from '../../runs/model/model';
import { isInReview } from '../../runs/model/queries';
import { listReviewItems } from '../../runs/model/review-items';
import { listBudgetRuns } from '../../runs/model/tree';
import type { ProjectRef } from '../../runs/policy/requests';
import { requireActions } from '../../setup/actions';
import { RalphError } from '../../util/errors';
import { readBytes } from '../../util/files';
import { formatList } from '../../util/format';
import { listRunnerFiles } from '../../util/package-root';
import { prepareWorktree, recoverWorktree } from '../../workflows/worktree/prepare-worktree';
import { locateWorktree } from '../../workflows/worktree/relocate-worktree';
import { isPlanning } from '../../worktrees/overlay-paths';
import { describePrivatePlanning, packCheckout, requireNoFilters } from './checkout';
import { type Manifest, type RunSnapshot, sumProgress } from './manifest';
import { getPackedDirectory, packRuns, packWork } from './pack';
import { containsValue, readCurrentPlanning, SecretFilter } from './secret-filter';
import type { StateCommitContents } from './state-ref';

/**
 * Work for agents runs on GitHub Actions. Finished work is merged, or followed as a pull request, on the local host.
 */
export function shouldRunOnActions({ run, services }: RunReader): boolean {
  if (run.parent || run.options.on !== 'actions') return false;
  if (run.merge.wanted !== 'no' || run.pendingMerge || run.wantsPullRequest || run.pullRequest) return false;
  const hasIssue = listReviewItems(run, services.getRun).some(({ item }) => item.state === 'issue');
  return hasIssue || !(run.state === 'done' || isInReview(run));
}

/**
 * Rejects if a run of `project` cannot execute on GitHub Actions, or needs the user's confirmation (`publish`) to do
 * so.
 */
export async function requireActionsAllowed(
  project: ProjectRef & { branch?: string },
  publish = false,
): Promise<GitHubConnection & { defaultBranch: string }> {
  const connection = await connectGitHub({ origin: { checkout: project.checkout, branch: project.branch ?? null } });
  const { isPublic, defaultBranch } = await requireActions(connection.tracker);
  await requireNoFilters(project);
  const causes = publish
    ? []
    : [isPublic && 'The repository is public', await describePrivatePlanning(project)].filter(Boolean);
  if (!causes.length) return { ...connection, defaultBranch };
  throw new RalphError(
    'would-publish',
    `${causes.join(', and ')}. A run on GitHub Actions pushes its plans, prompts, logs and unreviewed work, for anyone who can read the repository. To continue, confirm that (--publish, in the CLI).`,
  );
}

/** Lists the runs outside the tree that its workflows read: former members and partial merges. */
function listRelatedRuns(ctx: RunReader): RunSummary[] {
  const members = listRunWithDescendants(ctx).map(({ id }) => id);
  return listBudgetRuns(ctx.run, ctx.services.listRuns()).filter(({ id }) => !members.includes(id));
}

/** A run keeps its recorded commands if its plan is deleted or its edit is rejected. */
function reportWithheldSecrets(ctx: RunWriter, secretFilter: SecretFilter): void {
  const { id, spec } = ctx.run;
  const commands = [spec.setup, spec.validation, spec.tasks.map(({ verify }) => verify)];
  const isWithheld = (secret: string | null): boolean =>
    secret !== null && containsValue(commands, secret) && !secretFilter.isAllowed(secret);
  if (loadSecrets(layout.getSecretsPath(ctx.services.stateDirectory, id)).some(isWithheld))
    recordNotice(
      ctx,
      'One of its commands has a secret that the plans and the config no longer contain. Jobs run it without that secret.',
      true,
    );
}

/**
 * Records the `departed` event, after which this machine no longer writes the journals, and resolves to the contents to
 * push.
 */
export async function prepareUpload(ctx: RunContext, remote: string): Promise<StateCommitContents> {
  const { services } = ctx;
  const members = listRunWithDescendants(ctx).map(({ id }) => services.getContext(id));
  const work = new Map<string, RunSnapshot['work']>();
  for (const member of members.filter(({ run }) => run.hasWorktree && !run.integrated)) {
    if (locateWorktree(member)) await recoverWorktree(member);
    // Planning files are transferred with their worktree.
    else if (listOverlayEdits(getWorkspace(member)).length) await prepareWorktree(member);
    work.set(member.run.id, await packWork(member));
  }
  const copies = ctx.run.overlay.files.filter((file) => !isPlanning(file));
  if (copies.length)
    recordNotice(ctx, `Jobs work without ${formatList(copies, 10)}: what git ignores stays here.`, true);
  const checkout = await packCheckout(ctx.run.origin);
  const secretFilter = new SecretFilter(() => readCurrentPlanning(members));
  for (const member of members) reportWithheldSecrets(member, secretFilter);

  const sessionId = randomUUID();
  ctx.record({ type: 'departed', trip: { id: sessionId, remote } });
  const { runs, files, commits } = packRuns(members, work, (log) => log.endsWith('/run.log'), secretFilter);
  const readBytesOrEmpty = (file: string): Buffer => readBytes(file) ?? Buffer.alloc(0);
  for (const { id } of listRelatedRuns(ctx)) {
    const journal = readBytesOrEmpty(layout.getJournalPath(services.stateDirectory, id));
    files.set(
      `${getPackedDirectory(id, 'record')}/journal.jsonl`,
      secretFilter.filterRunFile('journal.jsonl', journal),
    );
  }
  for (const [name, file] of listRunnerFiles()) files.set(`program/${name}`, readBytesOrEmpty(file));
  const manifest: Manifest = {
    trip: sessionId,
    state: 'going',
    failure: null,
    home: checkout.home,
    runs,
    saved: {},
    round: null,
    claims: {},
    dispatchedAt: Date.now(),
    stall: { round: '', progress: sumProgress(runs), rounds: 0 },
    orders: [],
  };
  return {
    manifest,
    removedDirectories: [''],
    files: new Map([...files, ...checkout.files]),
    commits: [...checkout.commits, ...commits],
  };
}
