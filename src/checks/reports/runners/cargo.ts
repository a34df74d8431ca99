import type { RunnerAdapter } from './adapter';
import { wrapTestSubcommand } from './shim';

export const prepareCargo: RunnerAdapter = (invocation) => ({ env: wrapTestSubcommand(invocation, 'cargo') });
