import path from 'node:path';
import { prefixAssignments, prependDirectory, type RunnerAdapter } from './adapter';

/** With `--junitxml`, each pytest of a chain would overwrite the last one's report, and the project's would be lost. */
export const preparePytest: RunnerAdapter = ({ command, reportDirectory, env }) => {
  const directory = path.join(reportDirectory, 'python');
  return {
    command: prefixAssignments(command, 'PYTHONPATH', directory + path.delimiter),
    env: { PYTHONPATH: prependDirectory(env.PYTHONPATH, directory) },
  };
};
