// Checks that fail because the sandbox denied them something. Such a baseline would leave every task unverified.
import path from 'node:path';
import type { Config } from '../config/schema';
import { listRunTree, type RunReader } from '../run-context/context';
import { Halt } from '../run-context/halt';
import { layout } from '../runs/journal/layout';
import type { Check } from '../runs/model/events';
import { tryLstat, writeFileAtomic } from '../util/files';
import { toSingleLine } from '../util/format';
import { computeDigest } from '../util/text';

export const computeSandboxDigest = ({ agent }: Config): string => computeDigest(JSON.stringify(agent.sandbox));

/** Whether `agent.sandbox` has changed since `check` was denied, so that it must run again. */
export function hasOutdatedDenial(config: Config, check: Check): boolean {
  return check.denials !== undefined && check.sandboxDigest !== computeSandboxDigest(config);
}

/** Throws a `Halt` if a check of `baseline` was denied, unless the user has already resumed a run despite that. */
export function requireUndeniedBaseline(ctx: RunReader, baseline: Check[]): void {
  // A denial's text may vary, so a command that another run of the tree has continued with is accepted whatever its text.
  const acceptedCommands = listRunTree(ctx)
    .filter(({ id, iterations }) => id !== ctx.run.id && iterations.some(({ judgement }) => judgement))
    .flatMap((run) => run.baseline.flatMap(({ command, denials }) => (denials ? command : [])));
  const denied = baseline.find(
    (check) =>
      check.denials &&
      check.weight !== 'red-on-purpose' &&
      !acceptedCommands.includes(check.command) &&
      !tryLstat(getAcceptancePath(ctx, check)),
  );
  if (!denied?.denials) return;
  const failure = `\`${toSingleLine(denied.command, 120)}\` fails in the sandbox before any change.`;
  const choice = 'No attempt was spent. Resume once that is allowed, or resume now to continue with it failing.';
  throw new Halt('stuck', [failure, ...denied.denials, choice].join(' '), 'denied');
}

function getProbePath({ config, services }: RunReader, command: string): string {
  const name = computeDigest(`${computeSandboxDigest(config)} ${command}`);
  return path.join(layout.getSandboxProbesDirectory(services.stateDirectory), name);
}

function getAcceptancePath(ctx: RunReader, { command, denials }: Check): string {
  return getProbePath(ctx, JSON.stringify([command, denials]));
}

/** Call when a run continues. It was halted for the denials in its baseline, so they need not halt later runs. */
export function saveAcceptedDenials(ctx: RunReader): void {
  for (const check of ctx.run.baseline)
    if (check.denials && !hasOutdatedDenial(ctx.config, check)) writeFileAtomic(getAcceptancePath(ctx, check), '');
}

/** Whether `command` has yet to run without a denial in this repository's sandbox, as that is configured now. */
export function needsSandboxProbe(ctx: RunReader, command: string): boolean {
  return ctx.config.agent.sandbox !== false && !tryLstat(getProbePath(ctx, command));
}

export function saveSandboxProbes(ctx: RunReader, results: Check[]): void {
  for (const { command, denials } of results) if (!denials) writeFileAtomic(getProbePath(ctx, command), '');
}
