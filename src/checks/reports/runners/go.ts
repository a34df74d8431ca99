import type { RunnerAdapter } from './adapter';
import { wrapTestSubcommand } from './shim';

/** `GOFLAGS=-json` would change the output, of `go build` and `go list` too. */
export const prepareGo: RunnerAdapter = (invocation) => ({ env: wrapTestSubcommand(invocation, 'go') });
