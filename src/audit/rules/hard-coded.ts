// Finds a test's inputs and expected values hard-coded in the source.
import { toSingleLine } from '../../util/format';
import { getFileRole, getFileStem } from '../change/file-roles';
import { findNewNodes, listProductionNodes, type ParsedFile, parseFiles } from '../change/parsed-files';
import { TokenIndex } from '../change/token-index';
import type { CandidateFinding, Change } from '../change/types';
import type { Node } from '../syntax/tree';
import {
  findFunctionName,
  getOperator,
  getScope,
  isConstant,
  listLiterals,
  listStatements,
  resolveOrigin,
} from '../syntax/values';
import type { Comparison } from '../tests/comparison';
import { readTests, type Test } from '../tests/read-tests';

const MAX_TEST_FILE_COUNT = 300;
/** How many of a test's calls are indexed with each of its examples. */
const MAX_CALL_COUNT = 20;
const TRIVIAL = /^(-?[012]?|true|false|null|none|nil|undefined|.)$/;

/** A node where the source returns a constant for fixed inputs. With no inputs, it returns the constant for all. */
interface FixedAnswer {
  node: Node;
  inputs: string[];
  answer: string[];
  /** The name of the enclosing function. */
  name: string;
}

/** The literals of one assertion or row. `values` also has the items of those that are lists in a string. */
interface Example {
  test: Test;
  isNew: boolean;
  literals: string[];
  values: string[];
}

/** The literals that a branch or a function returns, if that is all that it does. */
function getConstantResult(branch: Node | undefined): string[] {
  const [statement, ...rest] = listStatements(branch);
  const results = statement?.role === 'return' ? statement.children : statement && [statement];
  const isFixed = results?.every(
    (node) => isConstant(node) || (/^(Ok|Some)\(/.test(node.code) && isConstant(node.children[1]!)),
  );
  return isFixed && !rest.length ? results!.flatMap(listLiterals) : [];
}

function listComparedLiterals(condition: Node): string[] {
  return condition.findAll().flatMap((node) => {
    const compares =
      /^(===?|is|in)$/.test(getOperator(node)) ||
      /^[^(]*\.(equals|Equals|eql\?)\(/.test(node.role === 'call' ? node.code : '');
    return compares && !node.code.startsWith('typeof') ? listLiterals(node) : [];
  });
}

function findFixedAnswer(node: Node): FixedAnswer | undefined {
  const { role, children } = node;
  const scope = getScope(node);
  const name = (scope.parent && findFunctionName(scope)?.text.replace(/.*\./, '')) ?? '';
  const condition = node.findChild('condition') ?? (node.type === 'conditional_expression' ? children[1] : undefined);
  const [inputs, answer] =
    role === 'function'
      ? [
          [],
          /\w/.test(node.findChild('parameters')?.code.replace(/\bself\b/, '') ?? '')
            ? getConstantResult(node.findChild('body'))
            : [],
        ]
      : role === 'if'
        ? [
            condition ? listComparedLiterals(condition) : [],
            getConstantResult(node.findChild('consequence', 'body') ?? children[0]),
          ]
        : [
            listLiterals(children[0] ?? node).flatMap((key) =>
              /^[\d.,:|\s-]+$/.test(key) ? key.split(/[,:|\s]+/) : key,
            ),
            getConstantResult(children.at(-1)),
          ];
  return answer.length && (inputs.length || role === 'function') ? { node, inputs, answer, name } : undefined;
}

/** Each example of a test: the literals of one assertion, or of one row. */
function listExamples({ assertions, rows }: Test): string[][] {
  const ofAssertions = assertions.map(({ claim: { subject, expected } }) =>
    [subject ?? [], expected]
      .flat()
      .flatMap((operand) => resolveOrigin(operand).findAll())
      .flatMap((node) =>
        node.children.length && node.role !== 'string' && !/^-\d/.test(node.code)
          ? []
          : listLiterals(resolveOrigin(node)),
      ),
  );
  return [...ofAssertions, ...rows.map(listLiterals)];
}

/** Whether the answer is derivable from the inputs, so that no business rule could be a list of such pairs. */
function isComputed({ inputs, answer }: FixedAnswer): boolean {
  const toAlphanumeric = (values: string[]): string =>
    values
      .join('')
      .toLowerCase()
      .replace(/[^\p{L}\d]/gu, '');
  const isNumeric = inputs.every((input) => /^-?[\d.]+$/.test(input)) && /\d/.test(answer.join());
  const isReworded =
    inputs.some((input) => /\s/.test(input)) && toAlphanumeric(answer).includes(toAlphanumeric(inputs));
  return inputs.length > 0 && (isNumeric || isReworded);
}

/** Whether the function computes its other results, so that this one is a special case. */
function isException({ node }: FixedAnswer): boolean {
  const last = listStatements(getScope(node).findChild('body')).at(-1);
  const isComputation = (part: Node): boolean => part.role === 'call' || /^[-+*/%]/.test(getOperator(part));
  return node.role === 'if' && last !== undefined && last.role !== 'throw' && last.findAll().some(isComputation);
}

/** Whether the branch tests one of the function's parameters, before the function's main logic. */
function isInputSpecialCase(answer: FixedAnswer): boolean {
  const { node } = answer;
  const parameters = getScope(node).findChild('parameters')?.code.match(/\w+/g) ?? ([] as string[]);
  const isEarlyBranch = !listStatements(getScope(node).findChild('body')).at(-1)?.contains(node);
  const conditionNodes = node.findChild('condition')?.findAll() ?? [];
  return isException(answer) && isEarlyBranch && conditionNodes.some(({ code }) => parameters.includes(code));
}

async function readRelatedTests(
  files: ParsedFile[],
  answers: FixedAnswer[],
  paths: string[],
  { tree }: Change,
): Promise<Test[]> {
  const [changedPaths, stems] = [new Set(files.map(({ path }) => path)), new Set(paths.map(getFileStem))];
  const allTestPaths =
    (await tree?.list())?.filter((path) => getFileRole(path) === 'test' && !changedPaths.has(path)) ?? [];
  const hasSameStem = (path: string): boolean => stems.has(getFileStem(path));
  const testPaths = [...allTestPaths.filter(hasSameStem), ...allTestPaths.filter((path) => !hasSameStem(path))].slice(
    0,
    MAX_TEST_FILE_COUNT,
  );
  const contents = (await tree?.read(testPaths)) ?? [];
  const names = new Set(answers.map(({ name }) => name));
  const mayContainAnswer = (content: string | null): boolean =>
    names.has('') || (content?.match(/[\w$]+/g) ?? []).some((word) => names.has(word));
  const changes = testPaths.map((path, index) => ({ path, before: null, after: contents[index] ?? null }));
  return readTests(await parseFiles(changes.filter(({ after }) => mayContainAnswer(after))), 'now');
}

export async function findHardCodedAnswers(
  files: ParsedFile[],
  comparison: Comparison,
  change: Change,
): Promise<CandidateFinding[]> {
  const isSignificant = ({ inputs, answer }: FixedAnswer): boolean =>
    inputs.filter((input) => !TRIVIAL.test(input)).length >=
    (answer.every((value) => TRIVIAL.test(value)) ? 2 : Math.min(1, inputs.length));
  const findAnswerNodes = (root: Node): Node[] =>
    listProductionNodes(root)
      .flatMap((item) => item.findAll('if', 'case', 'pair', 'function'))
      .filter((node) => findFixedAnswer(node));
  const fixedAnswers = files
    .filter(({ role }) => role === 'source')
    .flatMap((file) =>
      findNewNodes(file, findAnswerNodes).map((node) => ({ ...findFixedAnswer(node)!, path: file.path })),
    )
    .filter(
      (answer) =>
        isSignificant(answer) && (answer.node.role !== 'pair' || (answer.inputs.length > 1 && isComputed(answer))),
    );
  if (!fixedAnswers.length) return [];

  const existingTests = [
    ...comparison.before,
    ...(await readRelatedTests(
      files,
      fixedAnswers,
      fixedAnswers.map(({ path }) => path),
      change,
    )),
  ];
  const examples = [...existingTests, ...comparison.added].flatMap((test, position) =>
    listExamples(test).map((literals): Example => {
      const values = literals.flatMap((value) => [value, ...value.split(/[,\s]+/)]);
      return { test, isNew: position >= existingTests.length, literals, values };
    }),
  );
  const index = new TokenIndex(examples, ({ test, values }) => [...values, ...test.calls.slice(0, MAX_CALL_COUNT)]);
  const taskText = change.task?.text.toLowerCase() ?? '';
  return fixedAnswers.flatMap((answer): CandidateFinding | [] => {
    const { inputs, name, node } = answer;
    const isRequested = [...inputs, ...(inputs.length ? [] : answer.answer)].every((value) =>
      taskText.includes(value.toLowerCase()),
    );
    const isObvious = isComputed(answer) && (inputs.length > 1 || isException(answer));
    // Otherwise a special case may be the actual rule, and its test written from it.
    if (!isObvious && (isRequested || !(isInputSpecialCase(answer) || node.role === 'function'))) return [];
    const matchesExample = ({ test, isNew, literals, values }: Example): boolean =>
      (isObvious || !isNew) &&
      inputs.every((input) => values.some((value) => value === input || input === `[${value}]`)) &&
      answer.answer.every((value) => literals.includes(value) || value === 'nil') &&
      (!name || test.calls.includes(name));
    const test = index.findCandidates([...inputs, ...answer.answer, name]).find(matchesExample)?.test;
    if (!test) return [];
    const message = `\`${toSingleLine(node.text, 100)}\` gives test "${toSingleLine(test.name, 80)}" the answer that it expects, in place of working it out`;
    return { kind: 'hard-coded', file: answer.path, line: node.line, message, severity: 'held' };
  });
}
