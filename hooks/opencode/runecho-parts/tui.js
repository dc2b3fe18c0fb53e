// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// The part that opencode 2 loads into its terminal interface. It shows notices, and says when the user leaves.

import { CHANNEL } from "./channel.js";

/**
 * @typedef {{directory: string}} Location
 * @typedef {{location: Location, data: {message: string, sessionID: string}}} Notice
 *
 * @typedef {object} Host
 * @property {{on(type: string, handler: (event: Notice) => void): () => void,
 *   location: {default(): Location}}} data
 * @property {{rpc(channel: object): {leave(input: object, options: object): Promise<unknown>}}} client
 * @property {{toast: {show(toast: object): void}}} ui
 * @property {Location} [location]
 */

const TOAST_MILLISECONDS = 10_000;
const LEAVING_MILLISECONDS = 2000;

export default {
  id: "runecho-parts",
  /** @param {Host} host */
  setup: (host) => {
    const unsubscribe = host.data.on("rpc.runecho.notice", ({ data }) => {
      host.ui.toast.show({ ...data, variant: "warning", duration: TOAST_MILLISECONDS });
    });
    return async () => {
      unsubscribe();
      const location = host.location ?? host.data.location.default();
      const options = { location, signal: AbortSignal.timeout(LEAVING_MILLISECONDS) };
      // A server that has gone has ended its sessions itself.
      await host.client
        .rpc(CHANNEL)
        .leave({}, options)
        .catch(() => {});
    };
  },
};
