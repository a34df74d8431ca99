/** Caches the latest result of each slow read, since a visible panel refreshes twice a second. */
export class Memo {
  private readonly entries = new Map<string, { version: string; value: unknown }>();

  async get<T>(name: string, version: string, read: () => T | Promise<T>): Promise<T> {
    const entry = this.entries.get(name);
    if (entry?.version === version) return entry.value as T;
    const value = await read();
    this.entries.set(name, { version, value });
    return value;
  }
}
