// Secrets that can be detected with certainty. Guessing from a variable's name would block legitimate work.
import { listSecretVariableValues } from '../redaction/secret-variables';
import { findRecognisedSecrets } from '../redaction/secretlint';
import type { FileChange } from './types';

/** The header alone is in any code that reads keys, so the key's body must follow. */
const PRIVATE_KEY =
  /-----BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|["'+,]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,200}\n){0,40}[A-Za-z0-9+/]{40}/;
const ENV_FILE = /(^|\/)(\.env(\.[^/]+)?|[^/]+\.env)$/;
const NOT_SETTINGS =
  /(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema|vault|enc)([._-]|$)|\.([cm]?[jt]s|md)$/i;
const VALUE = /^[ \t]*(export[ \t]+)?[\w.]+[ \t]*=[ \t]*(?!(""|'')\s*$)[^\s#]/m;

/** A shorter value may be a development password that the code legitimately repeats. */
const MIN_CERTAIN_LENGTH = 20;
/** These files hold dummy tokens. */
const EXAMPLE_FILE = /test|spec|fixture|mock|example|sample|\.mdx?$/i;

/** Whether `file` holds the values of variables, and is not a template. */
export const isEnvFile = (file: string): boolean =>
  ENV_FILE.test(file) && !NOT_SETTINGS.test(file.slice(file.lastIndexOf('/') + 1));

/** URLs are omitted: most that hold a login are for development services. */
function listAccessTokens(text: string): string[] {
  return findRecognisedSecrets(text)
    .map((range) => text.slice(...range))
    .filter((secret) => !/:\/\/|PRIVATE KEY/.test(secret));
}

/** Describes the secret that a change adds to a file, or returns null. */
export function detectSecret({ path, before, after }: FileChange): string | null {
  if (after === null) return null;
  if (PRIVATE_KEY.test(after) && !PRIVATE_KEY.test(before ?? '')) return 'a private key';
  if (isEnvFile(path) && before === null && VALUE.test(after)) return 'environment values';
  const isAdded = (secret: string): boolean =>
    secret.length >= MIN_CERTAIN_LENGTH && after.includes(secret) && !before?.includes(secret);
  if (listSecretVariableValues().some(isAdded)) return 'the value of a secret variable';
  return !EXAMPLE_FILE.test(path) && listAccessTokens(after).some(isAdded) ? 'an access token' : null;
}
