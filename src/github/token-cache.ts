import type { GhSettings } from './errors';
import { readToken } from './gh-cli';

/** Bounds how long a runner uses the previous account after `gh auth switch` or `gh auth logout`. */
const TOKEN_TTL_MS = 60_000;

/** Holds gh's token for one host, in memory only. */
export class TokenCache {
  #entry: { token: string; expiresAt: number } | undefined;

  constructor(
    private readonly settings: GhSettings,
    private readonly host: string,
    private readonly clock: { now(): number },
  ) {}

  async getToken(): Promise<string> {
    return this.#entry && this.clock.now() < this.#entry.expiresAt ? this.#entry.token : this.reloadToken();
  }

  async reloadToken(): Promise<string> {
    this.#entry = undefined;
    const token = await readToken(this.settings, this.host);
    this.#entry = { token, expiresAt: this.clock.now() + TOKEN_TTL_MS };
    return token;
  }
}
