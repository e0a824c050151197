/** The server refused a call, or could not be started or reached. */
export class ToxiagentError extends Error {
  override name = "ToxiagentError";
}

/** The server made the change, but without one of its keys. */
export class IgnoredKeyError extends ToxiagentError {}
