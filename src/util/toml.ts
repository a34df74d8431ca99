import { parse, TomlError, type TomlTable } from 'smol-toml';

/** Parses `text` as TOML. Returns an empty table if it is malformed. */
export function parseToml(text: string): TomlTable {
  try {
    return parse(text, { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (error instanceof TomlError) return {};
    throw error;
  }
}
