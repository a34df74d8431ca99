// Runs `cargo test` and parses its text: libtest's JSON and JUnit formats are unstable.
const { openReport } = require('./report.cjs');
const { runProgram } = require('./wrapper.cjs');

const STATUSES = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };
const TARGET = /^ +(?:Running (?:unittests )?(.+) \(.*[\\/](.+)-[\da-f]+(?:\.exe)?\)|(Doc-tests \S+))$/;
const RESULT = /^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(?:, .*)?$/;

function createListener() {
  const report = openReport();
  let [target, remainingCount, isComplete, hasFailure] = [undefined, 0, true, false];
  return {
    onLine(line) {
      process.stdout.write(`${line}\n`);
      const [, source, crate, docTests] = TARGET.exec(line) ?? [];
      const [, announcedCount] = /^running (\d+) tests?$/.exec(line) ?? [];
      const [, name, status] = RESULT.exec(line) ?? [];
      if (source || docTests) target = docTests ?? `${crate} ${source}`;
      else if (announcedCount) {
        // A crash, --quiet or --nocapture leaves results unaccounted for.
        isComplete &&= remainingCount === 0;
        remainingCount = Number(announcedCount);
      } else if (name && remainingCount > 0) {
        remainingCount--;
        hasFailure ||= status === 'FAILED';
        report.add([name.replace(/ ?\(line \d+\)/, '')], undefined, STATUSES[status], target);
      }
    },
    onExit(exitCode) {
      if (isComplete && remainingCount === 0 && (exitCode === 0 || hasFailure)) report.end();
    },
  };
}

const args = process.argv.slice(2);
const testIndex = args.findIndex((arg) => !/^[-+]/.test(arg));
if (args[testIndex] !== 'test' || args.some((arg) => /^(--(list|no-run|help|message-format|format)\b|-h$)/.test(arg)))
  runProgram(['cargo', ...args]);
else {
  // Otherwise a test that already fails hides every later target.
  if (!args.includes('--no-fail-fast')) args.splice(testIndex + 1, 0, '--no-fail-fast');
  // Cargo names each target on stderr, and only a shared pipe keeps that line in order with the results.
  runProgram(['sh', '-c', 'exec cargo "$@" 2>&1', 'sh', ...args], createListener());
}
