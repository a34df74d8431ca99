import fs from 'node:fs';
import path from 'node:path';
import { TailBuffer } from './tail-buffer';

const HEAD_BYTES = 1.5 * 2 ** 20;
const TAIL_BYTES = 0.5 * 2 ** 20 - 100;
const TRUNCATION_MARKER = '\n[… the middle of this log was left out …]\n';

/**
 * Appends to a file of at most 2 MB: the head as it arrives, the tail on close. After an I/O error, it stops logging.
 */
export class CappedLog {
  private descriptor: number | undefined;
  private headBytesLeft = 0;
  private readonly tail = new TailBuffer(TAIL_BYTES);

  constructor(private readonly file: string) {
    try {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      this.descriptor = fs.openSync(file, 'a+');
      const { size } = fs.fstatSync(this.descriptor);
      this.headBytesLeft = Math.max(0, HEAD_BYTES - size);
      if (size > HEAD_BYTES) this.tail.write(fs.readFileSync(file).subarray(HEAD_BYTES));
    } catch {
      this.release();
    }
  }

  write(chunk: Buffer): void {
    if (this.descriptor === undefined) return;
    const head = chunk.subarray(0, this.headBytesLeft);
    this.headBytesLeft -= head.length;
    this.tail.write(chunk.subarray(head.length));
    try {
      if (head.length > 0) fs.writeFileSync(this.descriptor, head);
    } catch {
      this.release();
    }
  }

  close(): void {
    try {
      if (this.descriptor === undefined || this.tail.getBytes().length === 0) return;
      fs.truncateSync(this.file, HEAD_BYTES);
      if (this.tail.isTruncated) fs.writeFileSync(this.descriptor, TRUNCATION_MARKER);
      fs.writeFileSync(this.descriptor, this.tail.getBytes());
    } catch {
      // A logging failure must not fail the work.
    } finally {
      this.release();
    }
  }

  private release(): void {
    if (this.descriptor !== undefined) fs.close(this.descriptor, () => undefined);
    this.descriptor = undefined;
  }
}
