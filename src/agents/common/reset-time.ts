const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const CLOCK = /try again (?:at|on) (?:([a-z]{3})[a-z]* (\d+)[a-z]*,? (\d{4}),? (?:at )?)?(\d+):(\d\d)\s*([ap]m)?/i;
const DELAY = /try again in ((?:[\d.]+ ?[a-z]+[, ]*(?:and )?)+)/i;

function parseClockTime(message: string, now: number): number | null {
  const [, month, day, year, hour, minute, meridiem] = CLOCK.exec(message) ?? [];
  if (!hour) return null;
  const time = month ? new Date(Number(year), MONTHS.indexOf(month.toLowerCase()), Number(day)) : new Date(now);
  const hours = meridiem ? (Number(hour) % 12) + (meridiem.toLowerCase() === 'pm' ? 12 : 0) : Number(hour);
  // The seconds are not given, so only the end of that minute is safe.
  time.setHours(hours, Number(minute) + 1, 0, 0);
  // A time without a date is today's. If it has passed, it is ignored rather than moved to tomorrow.
  return time.getTime() > now ? time.getTime() : null;
}

function parseDelay(message: string, now: number): number | null {
  const amounts = [...(DELAY.exec(message)?.[1] ?? '').toLowerCase().matchAll(/([\d.]+) ?(ms|[smhd])/g)];
  const delay = amounts.reduce(
    (ms, [, amount, unit]) => ms + Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS],
    0,
  );
  return delay > 0 ? now + Math.ceil(delay) : null;
}

/** When a usage limit resets, from Codex's message: "try again at 7:19 AM" in local time, or "try again in 2 hours". */
export function readResetTime(message: string, now: number): number | null {
  return parseClockTime(message, now) ?? parseDelay(message, now);
}
