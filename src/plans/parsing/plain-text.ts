// Reads and edits planning files as `toPlainText` gives them.
import { diffArrays } from 'diff';
import { readText } from '../../util/files';
import { editText } from '../../util/text';
import { toPlainText } from '../model/normalize-text';

export function readPlainText(file: string): string | null {
  const text = readText(file);
  return text && toPlainText(text);
}

/** Like `editText`, but `edit` receives plain text. The lines that it does not change keep their bytes. */
export function editPlainText(bytes: Buffer, edit: (text: string) => string): Buffer {
  return editText(bytes, (text) => {
    const plainText = toPlainText(text);
    if (plainText === text) return edit(text);
    const originalLines = text.split('\n');
    let offset = 0;
    return diffArrays(plainText.split('\n'), edit(plainText).split('\n'))
      .flatMap(({ added, removed, value }) => {
        if (added) return value;
        const lines = originalLines.slice(offset, (offset += value.length));
        return removed ? [] : lines;
      })
      .join('\n');
  });
}
