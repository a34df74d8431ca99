import { formatList } from '../../../../util/format';
import type { ProgressEdit } from '../../../model/types';
import { clearCheckbox, markCheckbox, stripFences } from '../../../parsing/markdown';
import { editTableRow, listTableRows, splitCells } from '../../../parsing/table';
import { COMPLETE } from '../roadmap/roadmap-lines';

const CHECKBOX_ITEM = /^\s*[-*+] \[[ xX]\] [*`[]{0,3}([\w.-]*\w)/;
/** Any other status, such as Deferred, was set deliberately and is preserved. */
const OPEN_STATUS = /^\W*(pending|planned|in progress|not started|gaps found|open|todo|)\W*$/i;

/**
 * Marks requirements complete, or pending again, in REQUIREMENTS.md (LF text): their checkboxes and traceability rows.
 */
export function updateRequirementsFile(text: string, ids: string[], isUndo = false): ProgressEdit {
  const [updateCheckbox, previousStatus, status] = isUndo
    ? [clearCheckbox, COMPLETE, 'Pending']
    : [markCheckbox, OPEN_STATUS, 'Complete'];
  const lines = text.split('\n');
  const prose = stripFences(lines);
  const unmatchedIds = new Set(ids);
  const matchRequestedId = (id = ''): boolean => (unmatchedIds.delete(id), ids.includes(id));
  for (const [index, line] of prose.entries()) {
    if (matchRequestedId(CHECKBOX_ITEM.exec(line)?.[1])) lines[index] = updateCheckbox(line);
  }
  for (const { index, columns } of listTableRows(prose)) {
    const row = prose[index] ?? '';
    const id = splitCells(row)[columns.findIndex((title) => /^(req|id$)/i.test(title))]?.replace(/[*`]/g, '').trim();
    if (!columns.some((title) => /^phase/i.test(title)) || !matchRequestedId(id)) continue;
    lines[index] = editTableRow(row, columns, (title, cell) =>
      /^status/i.test(title) && previousStatus.test(cell) ? status : cell,
    );
  }
  const note = unmatchedIds.size
    ? `REQUIREMENTS.md has no checkbox or row for ${formatList([...unmatchedIds])}, so nothing was marked complete for that.`
    : null;
  return { text: lines.join('\n'), note };
}
