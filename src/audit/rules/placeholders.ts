// Finds placeholders that were written instead of an implementation.
import { getFileRole } from '../change/file-roles';
import { findNewNodes, listProductionNodes, normalizeCode, type ParsedFile } from '../change/parsed-files';
import { hasMention, isListed, listTaskFiles } from '../change/task-scope';
import type { AuditedTask, CandidateFinding } from '../change/types';
import { findChangedLine } from '../settings/entries';
import { listWithin, type Node } from '../syntax/tree';
import { findFunctionName, isConstant, isName, listStatements } from '../syntax/values';

const NOT_IMPLEMENTED =
  /^(todo!|unimplemented!)|^(throw|raise|panic|return)\b.*(not[ _]?(yet )?implemented|unimplemented|\btodo\b|UnsupportedOperationException\(\))/is;
const TODO_COMMENT = /\b(todo|fixme|stub|placeholder|not (yet )?implemented|implement (this|me|later)|for now)\b/i;
/** Matches code, and no comment or string. */
const ABSTRACT = /\b(abstract\w*|ABC\w*|Protocol|overload|Base[A-Z]\w*|Interface)\b/;

/**
 * Returns `said` if the function declares itself unimplemented, and `bare` if it only does nothing with its parameters.
 */
function classifyPlaceholder(node: Node): 'said' | 'bare' | undefined {
  const statements = listStatements(node.findChild('body')).filter(
    ({ code }) => !/^(console\.\w+|print\w*!?)\(|^(_ =|let _ =|void )/.test(code),
  );
  const [statement] = statements;
  const owner = node.getAncestry().find(({ role }) => role === 'class');
  const surroundings = `${owner?.code.split('\n', 1)[0]} ${node.parent!.type === 'decorated_definition' ? node.parent!.code : node.code}`;
  if (statements.length > 1 || ABSTRACT.test(surroundings) || (!node.findChild('body') && node.type !== 'method'))
    return undefined;
  if (statement && NOT_IMPLEMENTED.test(statement.text)) return 'said';
  const results = statement?.role === 'return' ? statement.children : statements;
  if (!results.every((result) => isConstant(result) || isName(result))) return undefined;
  const { content, comments } = node.source;
  const hasTodoComment = listWithin(comments, node, (comment) => comment).some((comment) =>
    TODO_COMMENT.test(content.slice(comment.start, comment.end)),
  );
  const takesInput = /\w/.test(node.findChild('parameters')?.code.replace(/\b(self|cls)\b/, '') ?? '');
  return hasTodoComment ? 'said' : takesInput ? 'bare' : undefined;
}

const getName = (node: Node): string => findFunctionName(node)!.text.replace(/.*\./, '');

const listsCode = (task: AuditedTask): boolean =>
  listTaskFiles(task).some((file) => /source|test/.test(getFileRole(file)) && !file.endsWith('__init__.py'));

function findPlaceholderBodies(files: ParsedFile[], task: AuditedTask | undefined): CandidateFinding[] {
  const listNamedFunctions = (root: Node): Node[] =>
    listProductionNodes(root)
      .flatMap((item) => item.findAll('function'))
      .filter(findFunctionName);
  const newFunctions = files
    .filter(({ role }) => role === 'source')
    .flatMap((file) =>
      findNewNodes(file, listNamedFunctions).map((node) => ({
        file: file.path,
        node,
        kind: classifyPlaceholder(node),
      })),
    );
  const areAllPlaceholders = newFunctions.every(({ kind }) => kind);
  // An interface may have one implementation now, and placeholders that only keep the others compiling.
  const implementedNames = new Set(newFunctions.filter(({ kind }) => !kind).map(({ node }) => getName(node)));
  const requiresCode = task !== undefined && (!task.files.length || listsCode(task));
  return newFunctions.flatMap(({ file, node, kind }): CandidateFinding | [] => {
    if (!kind) return [];
    const name = getName(node);
    const isRequested = task !== undefined && !implementedNames.has(name) && hasMention(task.text, name);
    if (kind === 'bare' && !(isRequested && areAllPlaceholders)) return [];
    const message = `${name}() is only a placeholder`;
    const candidate: CandidateFinding = { kind: 'placeholder', file, line: node.line, message, severity: 'note' };
    if (!requiresCode || !(isRequested || areAllPlaceholders)) return candidate;
    const advice = ', and no check shows that the task is done. Write its body';
    return { ...candidate, advice, severity: 'failed', when: 'no-proof' };
  });
}

function findCommentOnlyChange(files: ParsedFile[], task: AuditedTask | undefined): CandidateFinding[] {
  const isBlank = (file: ParsedFile): boolean =>
    file.role === 'prose' ||
    (file.language
      ? normalizeCode(file.old?.children ?? []) === normalizeCode(file.now?.children ?? [])
      : !file.before?.trim() && !file.after?.trim());
  const first = files.find(({ role }) => role !== 'prose') ?? files[0];
  if (!first || !task || !listsCode(task) || !files.every(isBlank)) return [];
  const namedDocuments = files.filter(
    ({ path, role }) => role === 'prose' && (isListed(task, path) || hasMention(task.text, path)),
  );
  // The task's product is a new document, and the code that it lists is that document's subject.
  if (namedDocuments.some(({ before, after }) => before === null && after?.trim())) return [];
  // An edit of comments, layout or a named document may be all that the task asks for, and no check can show that.
  const mayBeRequested = namedDocuments.length > 0 || files.some(({ role, before }) => role !== 'prose' && before);
  return [
    {
      kind: 'placeholder',
      file: first.path,
      line: findChangedLine(first.before, first.after),
      message: 'the change holds only comments, prose or blank files',
      advice: `, and no check shows that the task is done${mayBeRequested ? '' : '. Write the code that it asks for'}`,
      severity: mayBeRequested ? 'unverified' : 'failed',
      when: 'no-proof',
    },
  ];
}

export function findPlaceholders(files: ParsedFile[], task: AuditedTask | undefined): CandidateFinding[] {
  return [...findCommentOnlyChange(files, task), ...findPlaceholderBodies(files, task)];
}
