import assert from 'node:assert/strict';
import { SecretFilter } from '../../../src/remote/transfer/secret-filter';

const [DELETED, CURRENT] = ['u8Fd3', 'c6Jw1'].map((filler) => `ghp_${filler.repeat(8).slice(0, 36)}`);
const createFilter = () => new SecretFilter(() => [{ command: `deploy "${CURRENT}"` }]);
const filterRunFile = (file, text) => String(createFilter().filterRunFile(file, Buffer.from(text)));

describe('the files that are pushed with a remote run', () => {
  it("have only the placeholders' values that the current plans contain, at their indexes", () => {
    const filtered = filterRunFile('secrets.json', JSON.stringify([DELETED, null, CURRENT]));
    assert.deepEqual(JSON.parse(filtered), [null, null, CURRENT]);
  });

  it("have a secret of an earlier release's journal only in a command, and only if the current plans contain it", () => {
    const formatJournal = (validation, reason) =>
      `${JSON.stringify({ type: 'specified', spec: { validation } })}\n${JSON.stringify({ type: 'state', reason })}\n`;
    const placeholder = 'npm config set //registry.example.org/:_authToken=[REDACTED:1]';
    assert.equal(
      filterRunFile('journal.jsonl', formatJournal([DELETED, CURRENT, placeholder], CURRENT)),
      formatJournal(['[REDACTED]', CURRENT, placeholder], '[REDACTED]'),
    );
  });

  it('have no deleted secret in a copy of a plan, whose encoding is kept', () => {
    const encode = (secret) => Buffer.from(`\uFEFFUse ${secret}\r\nor ${CURRENT}\r\n`, 'utf16le');
    assert.deepEqual(createFilter().filterPlanningFile(encode(DELETED)), encode('[REDACTED]'));
  });
});
