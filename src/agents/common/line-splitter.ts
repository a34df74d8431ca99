const NEWLINE = 0x0a;

/** Splits a stream into lines. A line longer than `limit` bytes is dropped without being buffered. */
export class LineSplitter {
  private readonly pending: Buffer;
  /** The length of the current line. Bytes past `limit` are counted but not stored. */
  private length = 0;

  constructor(
    private readonly limit: number,
    private readonly onLine: (line: string) => void,
    /** While this returns false, whole chunks are skipped. */
    private readonly shouldEmit: () => boolean = () => true,
  ) {
    this.pending = Buffer.allocUnsafeSlow(limit);
  }

  write(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      if (!this.shouldEmit()) {
        this.length = 0;
        start = chunk.lastIndexOf(NEWLINE) + 1;
        break;
      }
      if (this.length > 0) {
        this.appendPending(chunk, start, end);
        this.flush();
      } else if (end > start && end - start <= this.limit) this.onLine(chunk.toString('utf8', start, end));
      start = end + 1;
    }
    this.appendPending(chunk, start, chunk.length);
  }

  /** Ends the current line. */
  flush(): void {
    const { length } = this;
    this.length = 0;
    if (length > 0 && length <= this.limit) this.onLine(this.pending.toString('utf8', 0, length));
  }

  private appendPending(chunk: Buffer, start: number, end: number): void {
    if (this.length + end - start <= this.limit) chunk.copy(this.pending, this.length, start, end);
    this.length += end - start;
  }
}
