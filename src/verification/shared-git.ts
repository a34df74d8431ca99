// Detects agent changes to the state that worktrees share: the user's branches, the stash, git's config and hooks.
import { isDeepStrictEqual } from 'node:util';
import { tryGit } from '../git/git';
import { saveCommitRef } from '../git/objects';
import {
  listChangedKeys,
  parseGitConfig,
  readSharedGitState,
  readSharedSettings,
  type SharedGitState,
} from '../git/shared-state';
import { recordNotice, type RunReader, type RunWriter } from '../run-context/context';
import { getRunCommonDir, getRunPosition, getWorkspace } from '../run-context/locations';
import { formatList } from '../util/format';
import { findAppliedStashes } from './applied-stashes';

interface SharedChange {
  /** Path relative to the git directory. */
  gitPath: string;
  description: string;
  /** Matches the transcript of an agent that made this change. */
  transcriptPattern: RegExp;
}

/** Written by every push, switch, submodule update and editor. */
const ROUTINE_SETTINGS =
  /^(branch|submodule|lfs|gui|maintenance|extensions)\.|^remote\..*\.(fetch|gh-resolved)$|^core\.repositoryformatversion$/;
/** Reflog subjects from ordinary work in a checkout of the branch, from a fetch, and from this tool's merges. */
const ORDINARY_MOVE = /^(commit|merge|pull|fetch|rebase|cherry-pick|revert|reset|am|Ralph Worktrees)\b/;

const STASH_COMMAND = /\bstash\b/;

/** For each running set-up, whether git's config or hooks have changed since it began. */
const runningSetUps = new Set<() => boolean>();
/** How many finished set-ups changed them. */
let changingSetUpCount = 0;

/** Set-up may install hooks and set config for all worktrees, so it explains a change that is made while it runs. */
export async function runAsSetUp<T>(ctx: RunReader, task: () => Promise<T>): Promise<T> {
  const before = readSharedSettings(getRunCommonDir(ctx));
  const hasChangedSettings = (): boolean => !isDeepStrictEqual(readSharedSettings(getRunCommonDir(ctx)), before);
  runningSetUps.add(hasChangedSettings);
  try {
    return await task();
  } finally {
    runningSetUps.delete(hasChangedSettings);
    if (hasChangedSettings()) changingSetUpCount++;
  }
}

/** `startedAt` is when the agent started. New refs are harmless and are ignored. */
async function detectRefChanges(
  { run, services }: RunReader,
  before: SharedGitState,
  after: SharedGitState,
  startedAt: Date,
): Promise<SharedChange[]> {
  const moved = listChangedKeys(before.refs, after.refs).filter((ref) => before.refs.has(ref));
  const runRefs = new Set(moved.length ? services.listRuns().map(({ branch }) => `refs/heads/${branch}`) : []);
  const changes: SharedChange[] = [];
  for (const ref of moved.filter((movedRef) => !runRefs.has(movedRef))) {
    const [oldCommit = '', newCommit] = [before.refs.get(ref), after.refs.get(ref)];
    const name = ref.replace(/^refs\/\w+\//, '');
    const reflogSubject = (
      await tryGit(run.origin.checkout, ['reflog', 'show', '-1', '--format=%gs', ref])
    ).stdout.toString();
    const headLog = await tryGit(run.worktree, [
      'reflog',
      'show',
      '--format=%gs',
      `--since=${startedAt.toISOString()}`,
      'HEAD',
    ]);
    const isFromWorktree = headLog.stdout.includes(` to ${name}\n`) || reflogSubject.includes(`${run.branch}:`);
    if (newCommit && !isFromWorktree && ORDINARY_MOVE.test(reflogSubject)) continue;
    await saveCommitRef(run.origin.checkout, run.id, 'shared', oldCommit);
    const description = `${name} was ${newCommit ? `moved to ${newCommit.slice(0, 7)}` : 'deleted'}, from ${oldCommit.slice(0, 7)}`;
    changes.push({
      gitPath: ref,
      description,
      transcriptPattern: /\bgit\b.{0,80}\b(branch|tag|checkout|switch|update-ref|push|rebase)\b/,
    });
  }
  return changes;
}

async function detectStashChanges(
  { run }: RunReader,
  before: SharedGitState,
  after: SharedGitState,
): Promise<SharedChange[]> {
  const changes: SharedChange[] = [];
  for (const commit of listChangedKeys(before.stash, after.stash)) {
    const added = after.stash.get(commit);
    // A commit hook in another run keeps its backup there for a moment.
    if (before.stash.get(commit)?.includes('lint-staged')) continue;
    // An entry names the branch that it was made on.
    if (added !== undefined && !added.includes(`n ${run.branch}:`)) continue;
    const description = added
      ? `work was left in the stash ("${added}")`
      : `the stash lost "${before.stash.get(commit)}", which is kept as ${await saveCommitRef(run.origin.checkout, run.id, 'stash', commit)}`;
    changes.push({ gitPath: 'refs/stash', description, transcriptPattern: STASH_COMMAND });
  }
  return changes;
}

/** `from` is the commit that the agent started from. Entries made on the run's branch are the agent's own. */
async function detectAppliedStashes(ctx: RunReader, { stash }: SharedGitState, from: string): Promise<SharedChange[]> {
  const userEntries = [...stash].flatMap(([commit, message]) =>
    message.includes(`n ${ctx.run.branch}:`) || message.includes('lint-staged') ? [] : commit,
  );
  return [...(await findAppliedStashes(getWorkspace(ctx), from, userEntries))].map(([commit, gitPaths]) => ({
    gitPath: 'refs/stash',
    description: `your stash entry "${stash.get(commit)}" was applied to ${formatList(gitPaths)}`,
    transcriptPattern: STASH_COMMAND,
  }));
}

async function detectSettingChanges(
  { run }: RunReader,
  before: SharedGitState,
  after: SharedGitState,
): Promise<SharedChange[]> {
  const readSettings = ({ config }: SharedGitState): Promise<Map<string, string>> =>
    parseGitConfig(run.origin.checkout, config);
  const keys =
    before.config === after.config ? [] : listChangedKeys(await readSettings(before), await readSettings(after));
  return [
    ...keys
      .filter((key) => !ROUTINE_SETTINGS.test(key))
      .map((key) => ({
        gitPath: 'config',
        description: `git's ${key} was changed`,
        transcriptPattern: /\bgit\b.{0,80}\b(config|remote)\b/,
      })),
    ...listChangedKeys(before.hooks, after.hooks).map((name) => ({
      gitPath: `hooks/${name}`,
      description: `the ${name} hook was ${after.hooks.has(name) ? 'changed' : 'removed'}`,
      transcriptPattern: /\bhooks[\\/]|\b(lefthook|pre-commit) uninstall/,
    })),
  ];
}

/**
 * Call before an agent starts. The returned function takes the agent's transcript, if any, and reports unexplained
 * changes.
 */
export async function watchSharedGitState(ctx: RunWriter): Promise<(transcript: string | null) => Promise<void>> {
  const { origin } = ctx.run;
  const readSharedState = (): Promise<SharedGitState> => readSharedGitState(origin.checkout, getRunCommonDir(ctx));
  const [startedAt, initialSetUpCount] = [new Date(), changingSetUpCount];
  const startCommit = getRunPosition(ctx.run).commit;
  const before = await readSharedState();
  return async (transcript) => {
    const after = await readSharedState();
    const isSetUpChange =
      changingSetUpCount > initialSetUpCount || [...runningSetUps].some((hasChangedSettings) => hasChangedSettings());
    const changes = [
      ...(await detectRefChanges(ctx, before, after, startedAt)),
      ...(await detectStashChanges(ctx, before, after)),
      ...(transcript === null || STASH_COMMAND.test(transcript)
        ? await detectAppliedStashes(ctx, before, startCommit)
        : []),
      ...(isSetUpChange ? [] : await detectSettingChanges(ctx, before, after)),
    ].filter(({ transcriptPattern }) => transcript === null || transcriptPattern.test(transcript));
    if (!changes.length) return;
    ctx.record({ type: 'strayed', files: [...new Set(changes.map(({ gitPath }) => `.git/${gitPath}`))] });
    recordNotice(ctx, `While an agent worked, ${changes.map(({ description }) => description).join('; ')}.`, true);
  };
}
