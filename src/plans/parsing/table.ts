// Markdown tables, edited a cell at a time.

/** Splits `row` into cells, including the text before the first pipe and after the last. */
export const splitCells = (row: string): string[] => row.split(/(?<!\\)\|/);

/** For each row of a table's body, its index and the table's column titles. */
export function listTableRows(prose: string[]): { index: number; columns: string[] }[] {
  let columns: string[] | null = null;
  return prose.flatMap((line, index) => {
    if (!line.trimStart().startsWith('|')) columns = null;
    else if (columns) return { index, columns };
    else columns = splitCells(line).map((cell) => cell.replaceAll('*', '').trim());
    return [];
  });
}

/** Keeps an aligned table aligned, where the new text fits. */
export function editTableRow(
  row: string,
  columns: string[],
  editCell: (column: string, text: string) => string,
): string {
  const cells = splitCells(row);
  if (cells.length !== columns.length) return row;
  const edited = cells.map((cell, index) => {
    const text = editCell(columns[index] ?? '', cell.trim());
    if (cell.trim() === text) return cell;
    return cell.endsWith('  ') ? ` ${text} `.padEnd(cell.length) : ` ${text} `;
  });
  return edited.join('|');
}
