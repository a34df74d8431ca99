/** A failure that the user can act on: `message` gives the cause and the remediation, and `code` is for scripts. */
export class RalphError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
    this.name = 'RalphError';
  }
}

/** The cause and remediation of each failure of the system that any file operation can have. */
const SYSTEM_ERRORS: Record<string, [cause: string, remediation: string]> = {
  ENOSPC: ['The disk is full', 'Free some space'],
  EDQUOT: ['The disk quota is exceeded', 'Free some space'],
  EROFS: ['The file system is read-only', 'Mount it as writable'],
  EMFILE: ['This process has too many open files', 'Raise the limit (`ulimit -n`)'],
  ENFILE: ['The system has too many open files', 'Close other programs'],
  ENOMEM: ['The system is out of memory', 'Close other programs'],
  EIO: ['The disk reports an input/output error', 'Check the disk and its connection'],
};

export function getErrorMessage(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { code = '', syscall } = error as NodeJS.ErrnoException;
  const [cause, remediation] = (syscall && SYSTEM_ERRORS[code]) || [];
  return cause ? `${cause} (${error.message}). ${remediation}, then try again.` : error.message;
}

/** The `code` of a RalphError or of a system error, such as `ENOENT`. */
export function getErrorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Returns null if `read` throws. */
export function tryOrNull<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}
