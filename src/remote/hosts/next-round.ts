// Ends a round and starts the next, unless the run is idle or has stopped making progress.
import { openGitHub } from '../../github/client';
import { getErrorMessage, RalphError } from '../../util/errors';
import { type Manifest, sumProgress } from '../transfer/manifest';
import { StateRef } from '../transfer/state-ref';
import { buildJobRoute, type JobEnvironment } from './environment';

const MAX_IDLE_ROUNDS = 3;

function endRound(manifest: Manifest, { round, roundUrl }: JobEnvironment): Manifest {
  const roundKey = `${round.id}.${round.attempt}`;
  if (manifest.stall.round === roundKey) return manifest;
  const progress = sumProgress(manifest.runs);
  const idleRoundCount = progress === manifest.stall.progress ? manifest.stall.rounds + 1 : 0;
  // Every job of this round has ended, whether or not it could record that.
  const ended = {
    ...manifest,
    claims: {},
    round: manifest.round && { ...manifest.round, plans: [] },
    stall: { round: roundKey, progress, rounds: idleRoundCount },
  };
  if (idleRoundCount < MAX_IDLE_ROUNDS) return { ...ended, dispatchedAt: Date.now() };
  const failure = `${idleRoundCount} rounds in a row on GitHub Actions got nothing done, so no more are started. See why in ${roundUrl}, then resume.`;
  return { ...ended, state: 'resting', failure };
}

export async function dispatchNextRound(jobEnvironment: JobEnvironment): Promise<void> {
  const { rootId, fetchedRepository: cwd, repositoryUrl, token, branch } = jobEnvironment;
  const stateRef = new StateRef(buildJobRoute(jobEnvironment, cwd), rootId);
  const updateManifest = (edit: (manifest: Manifest) => Manifest): ReturnType<StateRef['update']> =>
    stateRef.update((current) => (current?.manifest.state === 'going' ? { manifest: edit(current.manifest) } : null));
  const { state, failure } = (await updateManifest((manifest) => endRound(manifest, jobEnvironment)))?.manifest ?? {};
  if (failure) throw new RalphError('stalled', failure);
  if (state !== 'going') return console.log('The run is idle until the local host polls it.');
  // No agent or check runs in this job.
  Object.assign(process.env, { GH_TOKEN: token, GH_ENTERPRISE_TOKEN: token });
  try {
    await openGitHub({ cwd, baseUrl: repositoryUrl, pushUrl: repositoryUrl }).actions.dispatch(branch, rootId);
  } catch (error) {
    await updateManifest((manifest) => ({
      ...manifest,
      state: 'resting',
      failure: `Its next round could not be started. ${getErrorMessage(error)}`,
    }));
    throw error;
  }
  console.log('The next round has been dispatched.');
}
