import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { claimNotification } from '../../../src/editor/state/notification-deduplication';
import { createTempDir } from '../../support/temp';

describe('notification deduplication', () => {
  it('claims a key once, and expires it after a month', () => {
    const directory = path.join(createTempDir(), 'storage', 'told');
    const claimKeys = (...keys) => keys.map((key) => claimNotification(directory, key));
    assert.deepEqual(claimKeys('gate 1', 'gate 1'), [true, false]);
    fs.utimesSync(path.join(directory, fs.readdirSync(directory)[0]), 0, 0);
    assert.deepEqual(claimKeys('gate 2', 'gate 2', 'gate 1'), [true, false, true]);
  });

  it('allows the notification when its marker file cannot be written', () => {
    assert.ok(claimNotification(path.join(createTempDir({ storage: 'a file' }), 'storage', 'told'), 'gate 1'));
  });
});
