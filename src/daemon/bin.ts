import { keepAwake } from '../process/sleep-inhibitor';
import { disableWasmOptimization } from '../process/wasm-tiering';
import { runJob } from '../remote/hosts/job';
import { getErrorMessage } from '../util/errors';
import { main } from './main';
import { createPackageCopy } from './package-copy';

// stderr is a file, and a full disk must not end the runner before it has recorded that in the journal.
process.stderr.on('error', () => undefined);
disableWasmOptimization();
const [stateDirectory = '', job] = process.argv.slice(2);
if (stateDirectory === '--job') {
  void runJob(job).then((code) => process.exit(code));
} else {
  main(stateDirectory, process, { onBusy: keepAwake, createPackageCopy }).then(
    () => process.exit(0),
    (error: unknown) => {
      // The client shows the end of the log, so the cause is the last line.
      console.error(error);
      console.error(getErrorMessage(error));
      process.exit(1);
    },
  );
}
