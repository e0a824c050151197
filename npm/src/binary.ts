/** Finds the program, which npm installs as a package of its own for each platform. */

import { createRequire } from "node:module";
import { ToxiagentError } from "./errors.js";

/** Each is `process.platform` and `process.arch`. The release workflow builds one package for each. */
const PLATFORMS: readonly string[] = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

/** The path of the program. `TOXIAGENT_BINARY` names another than the package's. */
export function binaryPath(): string {
  if (process.env.TOXIAGENT_BINARY) {
    return process.env.TOXIAGENT_BINARY;
  }
  const platform = `${process.platform}-${process.arch}`;
  if (!PLATFORMS.includes(platform)) {
    const way = process.platform === "win32" ? "Use WSL" : "Build it with cargo, and name it in TOXIAGENT_BINARY";
    throw new ToxiagentError(`toxiagent has no binary for ${platform}, but only for ${PLATFORMS.join(", ")}. ${way}.`);
  }
  try {
    return createRequire(import.meta.url).resolve(`toxiagent-${platform}/toxiagent`);
  } catch (cause) {
    throw new ToxiagentError(
      `the package toxiagent-${platform}, which holds the binary, is not installed. It is an optional dependency ` +
        "of toxiagent: install again without --omit=optional. With packed files, install this platform's file too.",
      { cause },
    );
  }
}
