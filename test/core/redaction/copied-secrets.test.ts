import assert from 'node:assert/strict';
import fs from 'node:fs';
import { mock } from 'node:test';
import { redactText } from '../../../src/redaction/redactor';
import { registerCopiedSecrets } from '../../../src/run-context/copied-secrets';
import { createTempDir, registerCleanUp, writeFiles } from '../../support/temp';

describe('registerCopiedSecrets', () => {
  it('reads a .env file again only after it has changed', async () => {
    const checkout = createTempDir({ '.env': 'API_TOKEN=first-copied-value\n' });
    const readFile = mock.method(fs, 'readFileSync');
    registerCleanUp(() => readFile.mock.restore());
    const countReads = async () => {
      await registerCopiedSecrets({ checkout, subfolder: '' }, 'HEAD', ['.env']);
      return readFile.mock.calls.filter(({ arguments: [file] }) => String(file).endsWith('.env')).length;
    };
    assert.deepEqual([await countReads(), await countReads()], [1, 1]);
    writeFiles(checkout, { '.env': 'API_TOKEN=second-copied-value\n' });
    assert.equal(await countReads(), 2);
    assert.equal(redactText('first-copied-value second-copied-value'), '[REDACTED] [REDACTED]');
  });
});
