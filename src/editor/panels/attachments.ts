// Previews of saved attachments. The page receives text or a data URL, and never loads a file itself.
import fs from 'node:fs';
import path from 'node:path';
import type { Attachment } from '../../runs/model/events';
import { decodeText } from '../../util/text';
import type { AttachmentView } from '../../webview/protocol/views';
import { resolveFileInside } from './documents';

const MAX_TOTAL_BYTES = 6 * 2 ** 20;
const MAX_TEXT_LENGTH = 10_000;
const IMAGE_TYPES: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
  '.svg': 'image/svg+xml',
};

function buildPreview(file: string): Pick<AttachmentView, 'imageUrl' | 'text'> {
  const content = fs.readFileSync(file);
  const imageType = IMAGE_TYPES[path.extname(file).toLowerCase()];
  if (imageType) return { imageUrl: `data:${imageType};base64,${content.toString('base64')}` };
  const text = decodeText(content);
  if (text.includes('\0')) return {};
  return { text: text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text };
}

/** An attachment that is binary, missing or beyond `MAX_TOTAL_BYTES` gets no preview. */
export function readAttachments(stateDirectory: string, attachments: Attachment[] = []): AttachmentView[] {
  let remainingBytes = MAX_TOTAL_BYTES;
  return attachments.map((attachment) => {
    const file = resolveFileInside(stateDirectory, attachment.path);
    const size = file ? fs.statSync(file).size : Infinity;
    if (!file || size > remainingBytes) return attachment;
    remainingBytes -= size;
    return { ...attachment, ...buildPreview(file) };
  });
}
