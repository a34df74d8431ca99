// Runs `go test` with -json, and prints the events as the text that the original flags select.
const { openReport } = require('./report.cjs');
const { runProgram } = require('./wrapper.cjs');

const STATUSES = { pass: 'passed', fail: 'failed', skip: 'skipped' };
const args = process.argv.slice(2);
const hasFlag = (names) => args.some((arg) => new RegExp(`^--?(test\\.)?(${names})(=(?!false)|$)`).test(arg));
const [isJson, isVerbose] = [hasFlag('json'), hasFlag('v')];
const isQuiet = !isJson && !isVerbose;

/** Without -v, go prints only the failed tests, each with its status line first. */
function formatPackage({ tests, lines }, hasFailed) {
  if (!hasFailed) return lines.at(-1) ?? '';
  const failures = [...tests].filter(([, { status }]) => status !== 'passed' && status !== 'skipped');
  const testLines = failures.flatMap(([name, { output }]) => {
    const indent = '    '.repeat(name.split('/').length - 1);
    const statusLines = output.filter((line) => /^ *--- FAIL: /.test(line)).map((line) => line.trimStart());
    return [...statusLines, ...output.filter((line) => !/^( *--- FAIL:|=== [A-Z]+) /.test(line))].map(
      (line) => indent + line,
    );
  });
  return [...testLines, ...lines].join('');
}

function createListener() {
  const report = openReport();
  const packages = new Map();
  let [isComplete, hasFailure] = [true, false];

  function finishPackage(name, state, hasFailed) {
    const statuses = [...state.tests.values()].map(({ status }) => status);
    for (const [test, { status }] of state.tests) report.add([test], undefined, status ?? 'failed', name);
    if (hasFailed && !statuses.includes('failed')) report.add([name], undefined, 'failed');
    // A panic or an exit ends the package before its remaining tests.
    if (hasFailed && (state.hasPanic || statuses.includes(undefined) || hasFlag('failfast'))) isComplete = false;
    hasFailure ||= hasFailed;
    if (isQuiet) process.stdout.write(formatPackage(state, hasFailed));
    packages.delete(name);
  }

  function onEvent({ Action: action, Package: name, Test: testName, Output: output }) {
    if (action === 'build-output' && !isJson) process.stderr.write(output);
    if (!name) return;
    if (!packages.has(name)) packages.set(name, { tests: new Map(), lines: [], hasPanic: false });
    const state = packages.get(name);
    if (testName && !state.tests.has(testName)) state.tests.set(testName, { output: [] });
    const test = state.tests.get(testName);
    if (output !== undefined) {
      state.hasPanic ||= output.startsWith('panic: ');
      if (isQuiet) (test?.output ?? state.lines).push(output);
      else if (!isJson) process.stdout.write(output);
    } else if (STATUSES[action] && !test) finishPackage(name, state, action === 'fail');
    // With -count, a test fails if any of its runs does.
    else if (STATUSES[action] && test.status !== 'failed') test.status = STATUSES[action];
  }

  return {
    onLine(line) {
      let event;
      try {
        event = JSON.parse(line);
      } catch {
        // Before Go 1.24, a build failure is a line of text.
      }
      if (isJson || !event?.Action) process.stdout.write(`${line}\n`);
      if (event?.Action) onEvent(event);
      else if (line.startsWith('FAIL')) isComplete = false;
    },
    onExit(exitCode) {
      if (isQuiet) for (const state of packages.values()) process.stdout.write(formatPackage(state, true));
      // With package arguments, go ends a failed run with this line.
      if (hasFailure && !isJson && args.some((arg) => /^[^-]*[./]/.test(arg))) process.stdout.write('FAIL\n');
      if (isComplete && !packages.size && (exitCode === 0 || hasFailure)) report.end();
    },
  };
}

const testIndex = args[0] === '-C' ? 2 : args[0].startsWith('-C=') ? 1 : 0;
if (args[testIndex] !== 'test' || hasFlag('bench|fuzz|list|c|n|h|help')) runProgram(['go', ...args]);
else {
  // -C must be the first flag.
  const flagIndex = testIndex + (args[1] === '-C' ? 3 : args[1]?.startsWith('-C=') ? 2 : 1);
  runProgram(
    ['go', ...args.slice(0, flagIndex), ...(isJson ? [] : ['-json']), ...args.slice(flagIndex)],
    createListener(),
  );
}
