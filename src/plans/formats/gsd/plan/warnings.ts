// Detects plan content that the parser ignores but the author probably intended. Each warning says how to write it.
import { distance } from 'fastest-levenshtein';
import { toSingleLine } from '../../../../util/format';
import { FINDING_KINDS } from '../../../model/finding-kinds';
import type { Plan, Problem, Task } from '../../../model/types';
import { parseHeading, stripFences } from '../../../parsing/markdown';
import { hideQuotedTags } from '../../../parsing/markup';
import { isRecord, toYamlText } from '../../../parsing/yaml';
import { isCheckpointTitle } from './checkpoints';

/** Each key that affects behaviour, with a pattern of its likely misnamings. */
const KEY_ALIASES: Record<string, RegExp> = {
  depends_on: /^(depend\w*|deps|requires|needs|after|blockedby|prereq\w*)$/,
  files_modified: /^(files|files(changed|created|touched|tomodify)|(modified|changed|new)files)$/,
  files_deleted: /^(deletedfiles|filesremoved)$/,
  must_haves: /^musthave$/,
  requirements: /^(reqs|requirementids)$/,
  user_setup: /^usersetuprequired$/,
};

const normalizeKey = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, '');
const createWarning = (line: number, message: string): Problem => ({ line, severity: 'warning', message });

/** Returns the value of `key` in any naming style: `depends_on`, `depends-on`, `dependsOn`. */
export function getFrontmatterValue(data: unknown, key: string): unknown {
  if (!isRecord(data)) return undefined;
  const values = Object.entries(data).flatMap(([name, value]) =>
    normalizeKey(name) === normalizeKey(key) ? [value] : [],
  );
  return values.find(toYamlText);
}

/** `head` holds the file's lines up to the end of its frontmatter. */
export function findKeyWarnings(data: Record<string, unknown>, head: string[]): Problem[] {
  return Object.entries(data).flatMap(([name, value]) => {
    const normalizedName = normalizeKey(name);
    const intended = Object.keys(KEY_ALIASES).find(
      (key) => KEY_ALIASES[key]?.test(normalizedName) || distance(normalizedName, normalizeKey(key)) <= 2,
    );
    if (!intended || normalizedName === normalizeKey(intended) || /^(|none|null)$/i.test(toYamlText(value))) return [];
    const line = head.findIndex((text) => text.startsWith(name)) + 1 || 1;
    return createWarning(line, `The key "${toSingleLine(name, 40)}" is not read. If it means ${intended}, rename it.`);
  });
}

type ParsedBody = Pick<Plan, 'form' | 'tasks' | 'dependsOn'>;

const findTaskAtLine = (tasks: Task[], line: number): Task | undefined =>
  tasks.find((task) => line >= task.line && line < task.line + task.text.split('\n').length);

/** Finds numbered headings, such as `Tarefa 1` and `Tarefa 2`, that were not parsed as tasks. */
function findUnparsedTaskSeries(prose: string[], bodyLine: number, { form, tasks }: ParsedBody): Problem[] {
  const numbered = prose.flatMap((text, index) => {
    const heading = parseHeading(text);
    const title = heading?.title ?? /^(?:\*\*|(?=Task \d))(.*)/.exec(text)?.[1] ?? '';
    const [, word, number] = /^[^\p{L}\d]{0,6}(\p{L}{0,20}) ?#?(\d{1,3})(?![\d-]|\.\d)/u.exec(title) ?? [];
    const series = `${heading?.level ?? 0} ${word?.toLowerCase()}`;
    return number && (heading ?? word) ? { line: bodyLine + index, level: heading?.level, series, title } : [];
  });
  const findEnclosingTask = (line: number): Task | undefined => findTaskAtLine(tasks, line);
  const unparsed = numbered.slice(0, 500).filter(({ line }) => form === 'whole' || !findEnclosingTask(line));
  const taskLevel = form === 'headings' && numbered.find(({ line }) => findEnclosingTask(line)?.line === line)?.level;
  const series = [...Map.groupBy(unparsed, ({ series }) => series).values()];
  const [first] =
    form === 'whole'
      ? (series.find(({ length }) => length > 1) ?? [])
      : unparsed.filter(
          ({ level, title }) => level === taskLevel || (/^task/i.test(title) && unparsed.length > tasks.length),
        );
  if (!first) return [];
  const outcome =
    form === 'whole' ? 'so the whole plan is one task, with no stop for a person' : 'so nobody is given it';
  const remediation = form === 'xml' ? 'put it in a <task>' : 'head it "### Task 1: …", in English';
  return [
    createWarning(
      first.line,
      `"${toSingleLine(first.title, 40)}" is not read as a task, ${outcome}. If it is one, ${remediation}.`,
    ),
  ];
}

const BODY_WARNING_RULES: [RegExp, (parsedBody: ParsedBody) => boolean, string][] = [
  [
    /^\s*<(?!task\s)[^\s<>]+\s+(?:type|tipo|typ)=["']?(auto|checkpoint|tracer)/i,
    () => true,
    'This element is not read as a task. Name it <task>.',
  ],
  [
    /^\W*(depends on|dependencies|blocked by)\W+(plan )?\d+-\d/i,
    ({ dependsOn }) => !dependsOn.length,
    'A dependency in the text is not waited for. List it under depends_on in the frontmatter.',
  ],
];

function findTaskWarnings({ type, human, text, verify, line }: Task): Problem[] {
  if (human) return [];
  if (/human|person|decision|point|manual|approv/i.test(type))
    return [
      createWarning(
        line,
        `The type "${toSingleLine(type, 40)}" is read as work for an agent. For a person, start it with "checkpoint:".`,
      ),
    ];
  const tags = [...text.matchAll(/^[ \t]*<([a-z_-]{4,20})>/gim)].map(([, tag = '']) => tag.toLowerCase());
  const intended = tags.find((tag) => /^verif|^validat|^checks?$/.test(tag) || distance(tag, 'verify') <= 2);
  const misnamed = intended && text.startsWith('<task') && !verify.length && !tags.includes('verify');
  return misnamed
    ? [createWarning(line, `<${intended}> is not run. If it holds this task's check, name it <verify>.`)]
    : [];
}

function findUnknownAllowedKinds({ allow = [], text, line }: Task): Problem[] {
  const unknown = allow.filter((entry) => !FINDING_KINDS.some((kind) => kind === entry));
  if (!unknown.length) return [];
  const lineOffset = text.split('\n').findIndex((textLine) => /<allow[\s>]/i.test(textLine));
  const message = `<allow> has an unknown finding kind, which permits nothing: "${toSingleLine(unknown.join(', '), 80)}". The kinds are ${FINDING_KINDS.join(', ')}.`;
  return [createWarning(line + Math.max(0, lineOffset), message)];
}

function findUnparsedCheckpoints(prose: string[], bodyLine: number, { form, tasks }: ParsedBody): Problem[] {
  const lines = prose.flatMap((text, index) =>
    /^\s*<checkpoint[\s>:]/i.test(text) || isCheckpointTitle(parseHeading(text)?.title ?? '') ? bodyLine + index : [],
  );
  const checkboxLines =
    form === 'checklist' ? tasks.flatMap(({ name, line }) => (isCheckpointTitle(name) ? line : [])) : [];
  const line = [...checkboxLines, ...lines]
    .slice(0, 500)
    .find((lineNumber) => !findTaskAtLine(tasks, lineNumber)?.human);
  const task =
    form === 'xml' ? '<task type="checkpoint:human-verify">' : 'task of its own, with "(checkpoint)" in its name';
  return line ? [createWarning(line, `Nothing stops for a person here. For that, make it a ${task}.`)] : [];
}

/** Finds frontmatter keys below a title or a comment, or in a code fence, in a plan that has no frontmatter. */
function findMisplacedFrontmatter(body: string): Problem[] {
  const index = body.split('\n', 100).findIndex((line) => /^(depends[_-]?on|files_modified|must_haves) ?:/i.test(line));
  const message = 'This frontmatter is not read. Move it to the top of the file, between two "---" lines.';
  return index < 0 ? [] : [createWarning(index + 1, message)];
}

export function findBodyWarnings(body: string, bodyLine: number, parsedBody: ParsedBody): Problem[] {
  const prose = stripFences(hideQuotedTags(body).split('\n'));
  const ruleWarnings = BODY_WARNING_RULES.flatMap(([pattern, applies, message]) => {
    const index = applies(parsedBody) ? prose.findIndex((line) => pattern.test(line)) : -1;
    return index < 0 ? [] : createWarning(bodyLine + index, message);
  });
  return [
    ...(bodyLine === 1 ? findMisplacedFrontmatter(body) : []),
    ...findUnparsedTaskSeries(prose, bodyLine, parsedBody),
    ...findUnparsedCheckpoints(prose, bodyLine, parsedBody),
    ...ruleWarnings,
    ...parsedBody.tasks.flatMap(findTaskWarnings),
    ...parsedBody.tasks.flatMap(findUnknownAllowedKinds),
  ];
}
