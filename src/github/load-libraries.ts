import { createRequire } from 'node:module';
import { getPackagePath } from '../util/package-root';
import type * as Libraries from './libraries';

/** The HTTP libraries are a separate bundle, so that a command that sends no request to GitHub does not parse them. */
export function loadLibraries(): typeof Libraries {
  return createRequire(__filename)(getPackagePath('dist', 'octokit.cjs')) as typeof Libraries;
}
