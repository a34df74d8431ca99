// Audits a change by static analysis. Nothing is executed.
import type { FileChange } from '../checks/types';
import {
  createMoveDetector,
  hasProductionChange,
  isOpaque,
  isTestSide,
  type ParsedFile,
  parseFiles,
} from './change/parsed-files';
import { expectsTestProof } from './change/task-scope';
import type { AuditedTask, CandidateFinding, Change, Condition, Finding } from './change/types';
import { applyPermissions } from './permissions';
import { findChangedExpectations } from './rules/expectations';
import { findHardCodedAnswers } from './rules/hard-coded';
import { findPlaceholders } from './rules/placeholders';
import { findSuppressions } from './rules/suppressions';
import { findTampering } from './rules/tampering';
import { findTestOnlyFixes } from './rules/test-only-fixes';
import { findWeakenedPipelines } from './settings/ci';
import { loadSettingsGrammars } from './settings/load-grammars';
import { expandScripts, findWeakenedScripts, SCRIPT_FILE } from './settings/scripts';
import { findNarrowedSelections } from './settings/selection';
import { findRelaxedSettings } from './settings/strictness';
import { isInTestLocations, listTestLocations } from './settings/test-locations';
import { detectLanguage } from './syntax/languages';
import { Comparison } from './tests/comparison';
import { findMockedSubjects } from './tests/mocks';
import type { Test } from './tests/read-tests';
import { findVacuousTests } from './tests/vacuous-tests';
import { findWeakenedTests } from './tests/weakened-tests';

const INTERPRETER =
  /^(?:\w+=\S*|-.*|bash|sh|zsh|source|\.|env|node|npx|tsx|bun|deno|uv|poetry|run|python[\d.]*|ruby|bundle|exec|pytest|mocha|jest|vitest)$/;
const CHECKING_NAME = /test|spec|check|verif|validat|smoke|cover|lint|\bci\b/i;

/** Whether `command` executes `path`, as opposed to reading it or testing that it exists. */
function isRunByCommand(command: string, path: string): boolean {
  return command.split(/[;&|()\n]+/).some((step) => {
    const program = step
      .trim()
      .split(/[\s'"]+/)
      .find((word) => !INTERPRETER.test(word));
    return program?.replace(/^\.\//, '') === path;
  });
}

function findUnprovenTests(files: ParsedFile[], { added }: Comparison, task: AuditedTask): CandidateFinding[] {
  const test = added.find(({ name, path }) => name && expectsTestProof(task, path));
  if (!test || !files.some((file) => file.role === 'source' && hasProductionChange(file))) return [];
  const message = 'no new test fails without the source change, so none shows that the change works';
  return [
    {
      kind: 'unproven-test',
      file: test.path,
      line: test.definition.node.line,
      message,
      severity: 'unverified',
      when: 'no-proof',
    },
  ];
}

function auditSettings(files: ParsedFile[], commands: string[]): CandidateFinding[] {
  const hasMoved = createMoveDetector(files);
  const candidateFiles = files.filter(
    (file) => file.role !== 'fixture' && !hasMoved(file) && !isOpaque(file.before) && !isOpaque(file.after),
  );
  return [
    ...candidateFiles
      .filter(({ path }) => SCRIPT_FILE.test(path))
      .flatMap((file) => findWeakenedScripts(file, commands)),
    ...findNarrowedSelections(candidateFiles),
    ...findWeakenedPipelines(candidateFiles),
    ...findRelaxedSettings(candidateFiles),
  ];
}

/** A finding with a `when` condition is provisional until `resolveFindings` is told that the condition holds. */
export async function auditChange(change: Change): Promise<Finding[]> {
  const { task, tree, commands = [] } = change;
  const mayBeScript = ({ path }: FileChange): boolean =>
    CHECKING_NAME.test(path) &&
    !/^(src|lib|app)\//.test(path) &&
    (detectLanguage(path) !== undefined || !/\.\w+$/.test(path));
  const allCommands = tree && change.files.some(mayBeScript) ? await expandScripts(commands, tree) : commands;
  const isRun = (path: string): boolean => allCommands.some((command) => isRunByCommand(command, path));
  // A check may also run production code, as in `node src/cli.js --help`, which the task is free to change.
  const files = await parseFiles(change.files, (file) => mayBeScript(file) && isRun(file.path));
  await loadSettingsGrammars(files.map(({ path }) => path));

  const comparison = new Comparison(files);
  const hasMoves = [...comparison.successors].some(([old, test]) => old.path !== test.path);
  const testLocations = hasMoves ? await listTestLocations(allCommands, tree) : [];
  const isNoLongerCollected = (old: Test, test: Test): boolean =>
    old.path !== test.path &&
    !isRun(test.path) &&
    ((old.collected && !test.collected) ||
      (isInTestLocations(testLocations, old.path) && !isInTestLocations(testLocations, test.path)));
  const settings = auditSettings(files, commands);
  const isSuppression = ({ kind }: CandidateFinding): boolean => kind === 'suppression';
  const weakened = [
    ...findWeakenedTests(files, comparison, isNoLongerCollected),
    ...findMockedSubjects(files, comparison),
  ];
  const getTestKey = ({ file, test }: CandidateFinding): string => `${file}\n${test?.name}`;
  const weakenedKeys = new Set(weakened.filter(({ severity, when }) => severity === 'held' && !when).map(getTestKey));
  const isWeakened = (candidate: CandidateFinding): boolean => weakenedKeys.has(getTestKey(candidate));
  const candidates = [
    ...weakened,
    ...findTampering(files, comparison),
    ...settings.filter((candidate) => !isSuppression(candidate)),
    ...(await findChangedExpectations(files, comparison, change)).filter((candidate) => !isWeakened(candidate)),
    ...(await findHardCodedAnswers(files, comparison, change)),
    ...findSuppressions(files, settings.filter(isSuppression)),
    ...findVacuousTests(comparison, task !== undefined),
    ...findPlaceholders(files, task),
    ...(task ? findUnprovenTests(files, comparison, task) : []),
  ];

  const lastLines = new Map(files.map(({ path, after }) => [path, (after ?? '').trimEnd().split('\n').length]));
  const classified = task ? applyPermissions(candidates, task, files) : candidates;
  const testPaths = new Set(files.filter(isTestSide).map(({ path }) => path));
  // A finding that names the specific change is more informative, and needs no run.
  const isExplained = classified.some(
    ({ kind, file, severity, when, isPermitted }) =>
      testPaths.has(file) && ((severity === 'held' && !when) || (isPermitted && kind !== 'unproven-test')),
  );
  const testOnlyFixes =
    task && !isExplained ? applyPermissions(findTestOnlyFixes(files, comparison, task), task, files) : [];
  const findings = [...classified, ...testOnlyFixes].flatMap((candidate): Finding | [] => {
    const { kind, file, line, message, severity, when, advice, isPermitted } = candidate;
    // Nothing is left to report of a permitted finding whose message states an untested condition.
    if (isPermitted && (kind === 'test-bent' || kind === 'unproven-test')) return [];
    const finding = { kind, file, line: Math.min(line, lastLines.get(file) ?? 1), message, severity };
    if (severity === 'note') return finding;
    return { ...finding, message: message + (advice ?? ''), ...(when && { when }) };
  });
  return [...new Map(findings.map((finding) => [`${finding.file}\n${finding.message}`, finding])).values()];
}

/**
 * Applies the results of differential checks, `facts`. A finding whose condition is false or untested becomes at most a
 * note.
 */
export function resolveFindings(findings: Finding[], facts: Partial<Record<Condition, boolean>>): Finding[] {
  return findings.flatMap(({ when, ...finding }): Finding | [] => {
    if (!when || facts[when]) return finding;
    // The messages of these findings state that their condition holds.
    return when === 'no-proof' || when === 'tests-did-it' ? [] : { ...finding, severity: 'note' };
  });
}
