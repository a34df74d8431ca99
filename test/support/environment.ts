import { stopInProcessRunner } from './in-process';
import { registerCleanUp } from './temp';

/** Like `Object.assign`, except that `undefined` deletes a variable, where `process.env` would store it as text. */
export function updateEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = String(value);
  }
}

export function replaceEnvironment(variables) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  updateEnvironment(variables);
}

/** Replaces `process.env` with `env` until the test ends, so that child processes inherit nothing else. */
export function useEnvironment(env) {
  const original = { ...process.env };
  // An in-process runner restores the environment that it found, so it must end first.
  registerCleanUp(() => stopInProcessRunner().then(() => replaceEnvironment(original)));
  replaceEnvironment(env);
}
