import fs from 'node:fs';
import path from 'node:path';
import querystring from 'node:querystring';

const SECRET_VARIABLE =
  /(^|_)(TOKEN|SECRETS?|PASSPHRASE|PASSWD|CREDENTIALS?|(API|ACCESS|PRIVATE)_?KEY|(KEY|PASS|PAT)$|AUTHTOKEN)(_|$)|PASSWORD|(_PWD|__AUTH)$/i;

/** Whether an environment variable is named like a credential. */
export function isSecretVariable(name: string): boolean {
  // Git refuses to start if GIT_CONFIG_COUNT is set and one of its keys is missing.
  return SECRET_VARIABLE.test(name) && !name.startsWith('GIT_CONFIG_');
}

/** A shorter value would also match ordinary text. */
const MIN_SECRET_LENGTH = 8;

/** The defaults of development services. They protect nothing, and occur in ordinary paths and code. */
const PLACEHOLDER_VALUE =
  /^(postgres(ql)?|password|changeme|changeit|minioadmin|rabbitmq|keycloak|localstack|development)$/i;

function isSecretValue(value: string): boolean {
  if (PLACEHOLDER_VALUE.test(value)) return false;
  const isNumber = /^\d{1,11}$/.test(value);
  return value.length >= MIN_SECRET_LENGTH && !isNumber && !(path.isAbsolute(value) && fs.existsSync(value));
}

/** Each line of each secret variable, as it is and as JSON and URLs encode it. */
export function listVariableSecrets(env: NodeJS.ProcessEnv): string[] {
  const lines = Object.keys(env)
    .filter(isSecretVariable)
    .flatMap((name) => env[name]?.split('\n') ?? [])
    .map((line) => line.trim())
    .filter(isSecretValue);
  return [...new Set(lines.flatMap((line) => [line, JSON.stringify(line).slice(1, -1), querystring.escape(line)]))];
}

const registeredSecrets = new Set<string>();
const envFileSecrets = new Set<string>();

/** From now on, this process treats `values` like the secrets in its own environment. */
export function registerEnvFileSecrets(values: string[]): void {
  for (const value of values) envFileSecrets.add(value);
}

/** From now on, this process redacts `values`. */
export function registerSecrets(values: string[]): void {
  for (const value of values) if (value.length >= MIN_SECRET_LENGTH) registeredSecrets.add(value);
}

export function listSecretVariableValues(): string[] {
  return [...listVariableSecrets(process.env), ...envFileSecrets];
}

/** Lists every value that is redacted. */
export function listSecretValues(): string[] {
  return [...listSecretVariableValues(), ...registeredSecrets];
}
