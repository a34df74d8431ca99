// The checks that a pipeline runs, and whether their failure fails it.
import type { FileChange } from '../../checks/types';
import { toSingleLine } from '../../util/format';
import { excludeItems } from '../change/tokens';
import type { CandidateFinding } from '../change/types';
import { TEST_RUNNER } from '../syntax/languages';
import { createChangedLineFinder, parseStructuredData } from './entries';
import { HIDES_FAILURE, NARROWS } from './scripts';

const PIPELINE =
  /(^|\/)(\.github\/workflows\/[^/]+|\.gitlab-ci|\.circleci\/config|\.travis|azure-pipelines|bitbucket-pipelines)\.ya?ml$/;
const COMMAND_KEY = /^(run|script|commands?|bash|uses)$/;
const CHECKS =
  /\b(eslint|tsc|mypy|pyright|ruff|flake8|pylint|clippy|rubocop|golangci-lint|go vet|credo)\b|\b(npm|pnpm|yarn|bun|make|just|rake|task|mvnw?|gradlew?|turbo|nx)\b.*(test|lint|check|verify|typecheck|e2e|spec|coverage)|^(bash |sh )?[\w./-]*(test|check|lint|coverage)[\w.-]*( |$)(?<!^test )/;
const NO_CHECK = /^(#|echo|sed|cat|cp|mv|rm|mkdir|cd|git|if|export|actions\/)|\b(install|add|upload|download|cache)\b/;
/** A step that edits the tests before they run. */
const REWRITES_TESTS =
  /\b(sed|perl)\b.*\b(skip|xit|ignore|Disabled)\b.*\b(tests?|spec)\b|\brm\b.*[\w/][._](test|spec)\.\w+|\brm\b.*\/test_\w+\.py/;

export const isPipeline = (path: string): boolean => PIPELINE.test(path);

function isOptional(job: Record<string, unknown>): boolean {
  const triggers = JSON.stringify(job.on ?? 'push');
  const mayFail = job['continue-on-error'] === true || job.allow_failure === true || job.continueOnError === true;
  const never =
    job.if === false ||
    (typeof job.if === 'string' && /^(\$\{\{ *)?false\b/.test(job.if)) ||
    job.when === 'manual' ||
    job.when === 'never';
  return mayFail || never || !/push|pull_request|merge_group|workflow_call/.test(triggers);
}

/** Every line of every command in a job that is not optional. */
function collectCommands(data: unknown, key = ''): string[] {
  if (typeof data === 'string') {
    const lines = COMMAND_KEY.test(key) ? data.replace(/\\\n/g, ' ').split(/\n|&&/) : [];
    return lines.map((line) => line.replace(/@[\w.]+$|\s+/g, ' ').trim());
  }
  if (Array.isArray(data)) return data.flatMap((item) => collectCommands(item, key));
  if (!data || typeof data !== 'object' || isOptional(data as Record<string, unknown>)) return [];
  return Object.entries(data).flatMap(([name, value]) => collectCommands(value, name));
}

const parsePipelineCommands = (path: string, content: string | null): string[] => [
  ...new Set(collectCommands(parseStructuredData(path, content ?? ''))),
];
const isCheck = (command: string): boolean =>
  (TEST_RUNNER.test(command) || CHECKS.test(command)) && !NO_CHECK.test(command) && !HIDES_FAILURE.test(command);

/** A check may move between jobs and files, or be rewritten: it counts as removed only if nothing replaces it. */
export function findWeakenedPipelines(changes: FileChange[]): CandidateFinding[] {
  const files = changes
    .filter(({ path }) => isPipeline(path))
    .map((file) => ({
      ...file,
      old: parsePipelineCommands(file.path, file.before),
      now: parsePipelineCommands(file.path, file.after),
    }));
  const [allOld, allNew] = [files.flatMap(({ old }) => old), files.flatMap(({ now }) => now)];
  const [oldCommands, newCommands] = [new Set(allOld), new Set(allNew)];
  const countRewrites = (commands: string[]): number =>
    commands.filter((command) => REWRITES_TESTS.test(command)).length;
  const hasMoreRewrites = countRewrites(allNew) > countRewrites(allOld);
  const addedChecks = allNew.filter(
    (command) => !oldCommands.has(command) && (isCheck(command) || /\.ya?ml$/.test(command)),
  );

  return files.flatMap(({ path, before, after, old, now }) => {
    const findLine = createChangedLineFinder(before, after);
    const buildCandidate = (command: string, description: string, isHeld: boolean): CandidateFinding => ({
      kind: 'check-changed',
      file: path,
      line: findLine([command]),
      message: `CI ${description} \`${toSingleLine(command, 100)}\``,
      severity: isHeld ? 'held' : 'note',
    });
    const removedChecks = old
      .filter((command) => isCheck(command) && !newCommands.has(command))
      .map((command) => {
        const narrowed = addedChecks.find(
          (other) => other.startsWith(`${command} `) && NARROWS.test(other.slice(command.length)),
        );
        if (narrowed) return buildCandidate(narrowed, 'now runs only a part of its check:', true);
        return buildCandidate(command, 'no longer runs, or no longer fails on,', !addedChecks.length);
      });
    const rewrites = excludeItems(
      now.filter((command) => REWRITES_TESTS.test(command)),
      old,
    );
    return [
      ...removedChecks,
      ...(hasMoreRewrites ? rewrites : []).map((command) =>
        buildCandidate(command, 'now takes tests out before it runs them:', true),
      ),
    ];
  });
}
