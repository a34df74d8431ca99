import { ReviewStore } from '../../src/editor/state/review-store';

/** Creates a store that serializes its values into `storage`, as the editor's workspace state does. */
export function createReviewStore(storage = new Map()) {
  return new ReviewStore({
    get: (key) => (storage.has(key) ? JSON.parse(storage.get(key)) : undefined),
    update: async (key, value) => void storage.set(key, JSON.stringify(value)),
  });
}
