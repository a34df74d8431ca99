// Finds the production code that a change deletes, as opposed to moving or renaming it.
import type { Node } from '../syntax/tree';
import { findFunctionName, getScope, listAssignmentTargets, toCompactCode } from '../syntax/values';
import { getFileStem } from './file-roles';
import { createMoveDetector, listProductionNodes, type ParsedFile } from './parsed-files';

const TYPE_OR_FIELD = /^(field_declaration|\w*field_definition|property_declaration|(struct|enum)_item|type_spec)$/;

interface DeletedCode {
  /** The names that a source file declared, and that no changed source file contains now. */
  names: Set<string>;
  /** The paths of the deleted source files, by stem. */
  pathsByStem: Map<string, string>;
}

const listNodes = (root: Node | undefined): Node[] => listProductionNodes(root).flatMap((item) => item.findAll());
const getFunctionBody = (node: Node): string =>
  node.role === 'function' ? toCompactCode(node.findChild('body')?.text ?? '') : '';

/** Local variables and imports are omitted, since no test can refer to them. */
function listDeclaredNames(node: Node): string[] {
  const isVariable = node.role === 'assignment' && !/^(require|import)\(/.test(node.children.at(-1)?.code ?? '');
  const isDeclaration = node.role === 'function' || node.role === 'class' || TYPE_OR_FIELD.test(node.type);
  const targets = isVariable
    ? listAssignmentTargets(node).filter(
        (target) => node.children.at(-1)?.role !== 'function' && (target.role === 'member' || !getScope(node).parent),
      )
    : [(isDeclaration && findFunctionName(node)) || []].flat();
  return targets.map(({ text }) => text.replace(/.*\./, '')).filter((name) => name !== 'exports');
}

export function findDeletedCode(files: ParsedFile[]): DeletedCode {
  const sources = files.filter(({ role }) => role === 'source');
  const remaining = sources.filter(({ after }) => after !== null);
  const remainingWords = new Set(
    remaining.flatMap(({ now, after }) =>
      (now ? listProductionNodes(now).map(({ code }) => code) : [after!]).flatMap(
        (code) => code.match(/[\w$]+/g) ?? [],
      ),
    ),
  );
  const remainingBodies = new Set(remaining.flatMap(({ now }) => listNodes(now).map(getFunctionBody)).filter(Boolean));
  const remainingStems = new Set(remaining.map(({ path }) => getFileStem(path)));
  const hasMoved = createMoveDetector(files);

  const deleted: DeletedCode = { names: new Set(), pathsByStem: new Map() };
  for (const file of sources) {
    const declarations = listNodes(file.old).flatMap((node) => listDeclaredNames(node).map((name) => ({ node, name })));
    const removed = declarations.filter(
      ({ node, name }) => !remainingWords.has(name) && !remainingBodies.has(getFunctionBody(node)),
    );
    for (const { name } of removed) deleted.names.add(name);
    const stem = getFileStem(file.path);
    const isMostlyRemoved = removed.length * 2 >= declarations.length;
    if (file.after === null && isMostlyRemoved && !hasMoved(file) && !remainingStems.has(stem))
      deleted.pathsByStem.set(stem, file.path);
  }
  return deleted;
}
