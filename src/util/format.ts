// Text formatting helpers. Nothing here needs Node, so the panels use them too.

export function pluralize(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** `text` on one line, truncated to `limit` characters. */
export function toSingleLine(text: string, limit = 200): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > limit ? `${line.slice(0, limit - 1).replace(/\p{Surrogate}$/u, '')}…` : line;
}

/** The last `limit` characters of `text`, which usually contain the cause of a failure. */
export function truncateStart(text: string, limit: number): string {
  return text.length > limit ? `…${text.slice(1 - limit)}` : text;
}

/** `a, b, c and 4 more` */
export function formatList(items: readonly string[], limit = 5): string {
  const shown = items.slice(0, limit).join(', ');
  return items.length > limit ? `${shown} and ${items.length - limit} more` : shown;
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return ms < 9950 ? `${(ms / 1000).toFixed(1)} s` : `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** The time of day, with the date unless it is today's. */
export function formatTime(time: number | string): string {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : ({ month: 'short', day: 'numeric' } as const);
  return date.toLocaleString(undefined, { ...day, hour: 'numeric', minute: '2-digit' });
}

export function formatCost(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 3 : 2)}`;
}

export function convertMinutesToMs(minutes: number): number {
  // setTimeout fires at once past 2^31 ms.
  return Math.min(minutes * 60_000, 2 ** 31 - 1);
}

/** Splits `text` on whitespace, so that a long list can be written as one string. */
export const splitWords = (text: string): string[] => text.trim().split(/\s+/);

/** Returns today's date in the local time zone, as GSD does. */
export function formatLocalDate(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Adds a full stop, unless `text` is empty or ends a sentence already. */
export const toSentence = (text: string): string => (/(^|[.!?。…])$/.test(text) ? text : `${text}.`);
