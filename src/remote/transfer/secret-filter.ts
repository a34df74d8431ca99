// Keeps secrets out of the files that are pushed with a run. Journals and overlays have earlier versions of the plans, so
// a secret is pushed only if the current plans or config, which are pushed too, contain it.
import path from 'node:path';
import { listPlanningFiles } from '../../planning/overlay/copy-overlay';
import { listOverlayEdits } from '../../planning/overlay/edits';
import { isPlanFrozen, loadRunPlans } from '../../planning/run-plans';
import { readProjectCommands } from '../../planning/run-spec';
import { getPlanFormat } from '../../plans/formats/registry';
import { redactBytes, redactText } from '../../redaction/redactor';
import { listSecretValues } from '../../redaction/secret-variables';
import type { RunReader } from '../../run-context/context';
import { getWorkspace } from '../../run-context/locations';
import { getPlanningDirectory } from '../../run-context/planning-directory';
import { SECRETS_FILE } from '../../runs/journal/layout';
import { parseSecrets, redactEvent, replaceSecrets } from '../../runs/journal/secrets';
import { getOriginDirectory } from '../../runs/model/paths';
import { readText } from '../../util/files';
import { decodeText, editText } from '../../util/text';

export const containsValue = (data: unknown, value: string): boolean =>
  JSON.stringify(data).includes(JSON.stringify(value).slice(1, -1));

/** Reads the current plans and commands of `contexts`. They are also parsed, since a file may escape a secret's characters. */
export function readCurrentPlanning(contexts: RunReader[]): unknown[] {
  const [first] = contexts;
  if (!first) return [];
  const { origin } = first.run;
  const checkoutDirectory = getOriginDirectory(origin);
  const userFiles = new Set(contexts.flatMap(({ run }) => listPlanningFiles(run.overlay, checkoutDirectory)));
  const agentPlans = contexts
    .flatMap((ctx) => listOverlayEdits(getWorkspace(ctx)))
    .filter(({ file, before }) => !before && getPlanFormat(file).isPlanPath(file));
  return [
    [...userFiles].map((file) => readText(path.join(checkoutDirectory, file))),
    agentPlans.map(({ after }) => after && decodeText(after)),
    contexts.map((ctx) => (isPlanFrozen(ctx) ? ctx.run.spec.tasks : loadRunPlans(ctx))),
    readProjectCommands(getPlanningDirectory(origin), first.config),
  ];
}

export class SecretFilter {
  private readonly secretValues = listSecretValues();
  private readonly decisions = new Map<string, boolean>();
  private planning: unknown;

  /** `readPlanning` is called at the first secret, and returns JSON data with every secret that may be pushed. */
  constructor(private readonly readPlanning: () => unknown) {}

  isAllowed(secret: string): boolean {
    const isAllowed = this.decisions.get(secret) ?? containsValue((this.planning ??= this.readPlanning()), secret);
    this.decisions.set(secret, isAllowed);
    return isAllowed;
  }

  /** `file` is a journal, a log or `SECRETS_FILE`, relative to its run's directory. */
  filterRunFile(file: string, content: Buffer): Buffer {
    if (file.startsWith('logs/')) return redactBytes(content);
    const text = content.toString();
    if (file === SECRETS_FILE)
      return Buffer.from(
        JSON.stringify(parseSecrets(text).map((secret) => (secret && this.isAllowed(secret) ? secret : null))),
      );
    // Releases up to 0.2.0 stored secrets in the journal itself.
    if (redactText(text, this.secretValues) === text) return content;
    const filterLine = (line: string): string =>
      JSON.stringify(replaceSecrets(redactEvent(JSON.parse(line) as object), this.filterSecret));
    return Buffer.from(text.replace(/[^\n]+(?=\n)/g, filterLine));
  }

  filterPlanningFile(content: Buffer): Buffer {
    const text = decodeText(content);
    const filteredText = redactText(text, this.secretValues, this.filterSecret);
    return filteredText === text ? content : editText(content, () => filteredText);
  }

  /** A rule such as the one for `_authToken=` also matches a placeholder. */
  private readonly filterSecret = (secret: string): string =>
    /^\[REDACTED:\d+\]$/.test(secret) || this.isAllowed(secret) ? secret : '[REDACTED]';
}
