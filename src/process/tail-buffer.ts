/** The last `limit` bytes of a stream, in memory that is allocated once. */
export class TailBuffer {
  private readonly store: Buffer;
  private length = 0;
  private total = 0;

  constructor(private readonly limit: number) {
    this.store = Buffer.allocUnsafeSlow(2 * limit);
  }

  get isTruncated(): boolean {
    return this.total > this.limit;
  }

  write(chunk: Buffer): void {
    const kept = chunk.subarray(-this.limit);
    if (this.length + kept.length > this.store.length) this.length = this.getBytes().copy(this.store);
    this.length += kept.copy(this.store, this.length);
    this.total += chunk.length;
  }

  getBytes(): Buffer {
    return this.store.subarray(Math.max(0, this.length - this.limit), this.length);
  }

  getText(): string {
    const text = this.getBytes().toString();
    // Truncation may split a character.
    return this.isTruncated ? text.replace(/^\uFFFD+/, '') : text;
  }
}
