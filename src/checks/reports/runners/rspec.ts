import path from 'node:path';
import { quoteShell } from '../../../process/shell';
import { appendOptions, type RunnerAdapter } from './adapter';

export const prepareRspec: RunnerAdapter = ({ reportDirectory, env }) => {
  const listener = path.join(reportDirectory, 'ruby', 'rspec_listener.rb');
  return { env: { SPEC_OPTS: appendOptions(env.SPEC_OPTS, `--require ${quoteShell(listener)}`) } };
};
