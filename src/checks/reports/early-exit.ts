// A failing test can end a command before its other steps start. Those steps are then skipped on every tree where that
// failure remains, so comparing the results would miss a regression in them.
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { findPackageScript } from '../../shell/programs';
import { inferRunners, isFanOut, listSteps, readPackageScript, selectsPackages, type Step } from './command-steps';

const CONTINUE_OPTION = /^--(no-bail|continue|continue-on-error|continue=always)$/;
const MAX_PACKAGE_DEPTH = 4;

/** Whether `command` stops at the first package that fails, so that it may run other tests each time. npm runs all. */
export function stopsAtFailingPackage(command: string, cwd: string): boolean {
  return (listSteps(command, cwd) ?? []).some(
    ({ call, isRunner }) =>
      isRunner && isFanOut(call) && call.program !== 'npm' && !call.args.some((word) => CONTINUE_OPTION.test(word)),
  );
}

function hasUnconfirmedSteps(script: string, cwd: string, reportCount: number): boolean {
  const steps = listSteps(script, cwd);
  if (!steps) return true;
  const inferredSteps = inferRunners(steps);
  const runners = inferredSteps.filter(({ isRunner }) => isRunner);
  if (inferredSteps.at(-1) !== runners.at(-1) || runners.some(({ isOpaque }) => isOpaque)) return true;
  return runners.length > 1 && (reportCount < runners.length || runners.some(({ call }) => isFanOut(call)));
}

/** Package selectors are not resolved, so the script of every package under the step's directory counts. */
function hasUnconfirmedPackageSteps({ call, directory }: Step): boolean {
  const name = selectsPackages(call) && findPackageScript(call);
  if (!name) return false;
  const options = { cwd: directory, ignore: ['**/node_modules/**'], deep: MAX_PACKAGE_DEPTH, absolute: true };
  return globSync('*/**/package.json', options).some((manifest) =>
    hasUnconfirmedSteps(readPackageScript(path.dirname(manifest), name) ?? '', path.dirname(manifest), 0),
  );
}

/** Whether `command`, in which a test failed and `reportCount` runners reported, may have left a step unstarted. */
export function mayHaveSkippedSteps(command: string, cwd: string, reportCount: number): boolean {
  const lastStep = listSteps(command, cwd)?.at(-1);
  return hasUnconfirmedSteps(command, cwd, reportCount) || Boolean(lastStep && hasUnconfirmedPackageSteps(lastStep));
}
