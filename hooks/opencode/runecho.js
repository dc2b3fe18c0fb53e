// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// RunEcho's plugin for opencode. Version 1 calls `server` and version 2 calls `setup`, so one file serves both.

import { serveVersion1 } from "./runecho-parts/version1.js";
import { serveVersion2 } from "./runecho-parts/version2.js";

const FOLDERS = { binaries: "@BIN_DIR@", skills: "@SKILLS_DIR@" };

export default {
  id: "runecho",
  /** @param {import("./runecho-parts/version1.js").Host} host */
  server: (host) => serveVersion1(host, FOLDERS),
  /** @param {import("./runecho-parts/version2.js").Host} host */
  setup: (host) => serveVersion2(host, FOLDERS),
};
