// Reads request files, and answers each with a reply file.
import fs from 'node:fs';
import path from 'node:path';
import { isAlive } from '../process/identity';
import { redactText } from '../redaction/redactor';
import type { LocalHost } from '../remote/hosts/local-host';
import type { Runner } from '../runner/core/runner';
import { dispatchRequest, EMPTY_REPLY } from '../runner/requests/route-request';
import { layout } from '../runs/journal/layout';
import { type Reply, requestEnvelopeSchema, requestSchema } from '../runs/policy/requests';
import { getErrorCode, getErrorMessage, RalphError } from '../util/errors';
import { listDirectory, readJson, writeFileAtomic } from '../util/files';

/** A request that is older than this is dropped if its sender has exited: executing it would surprise the user. */
const STALE_MS = 60_000;

function listPendingRequests(stateDirectory: string): string[] {
  return listDirectory(layout.getRequestsDirectory(stateDirectory))
    .filter((name) => name.endsWith('.json'))
    .sort();
}

export class Inbox {
  private readonly activeRequests = new Map<string, AbortController>();

  constructor(
    private readonly runner: Runner,
    private readonly localHost: LocalHost,
    private readonly onHandled: (runIds: string[]) => void,
  ) {}

  get activeCount(): number {
    return this.activeRequests.size;
  }

  handlePendingRequests(): void {
    for (const name of listPendingRequests(this.runner.stateDirectory)) {
      if (this.activeRequests.has(name)) continue;
      const controller = new AbortController();
      this.activeRequests.set(name, controller);
      void this.handle(name, controller.signal);
    }
  }

  private async handle(name: string, signal: AbortSignal): Promise<void> {
    const { stateDirectory } = this.runner;
    const file = path.join(layout.getRequestsDirectory(stateDirectory), name);
    const envelope = requestEnvelopeSchema.safeParse(readJson(file)).data;
    const shouldHandle = envelope && (isAlive(envelope.sender) || Date.now() - envelope.sentAt < STALE_MS);
    const reply = await (shouldHandle ? this.dispatch(envelope.request, signal) : Promise.resolve(EMPTY_REPLY)).catch(
      (error: unknown) => {
        if (!(error instanceof RalphError)) console.error(error);
        return { error: { code: getErrorCode(error) ?? 'error', message: redactText(getErrorMessage(error)) } };
      },
    );
    try {
      if (envelope && isAlive(envelope.sender))
        writeFileAtomic(path.join(layout.getRepliesDirectory(stateDirectory), name), JSON.stringify(reply));
    } catch (error) {
      console.error(error);
    }
    // Removed last: if the runner dies before this, the next runner handles the request again.
    fs.rmSync(file, { force: true });
    this.activeRequests.delete(name);
    this.onHandled('runs' in reply ? reply.runs : []);
  }

  private async dispatch(raw: unknown, signal: AbortSignal): Promise<Reply> {
    const request = requestSchema.safeParse(raw).data;
    if (!request)
      throw new RalphError('runner', 'The runner that is up is of another version. Stop its runs, then try again.');
    if (request.type === 'cancel') this.activeRequests.get(request.request)?.abort();
    return this.localHost.serveRequest(request, () => dispatchRequest(this.runner, request, signal));
  }
}
