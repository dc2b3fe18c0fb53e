// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// The channel of opencode 2 between the plugin, which runs in the server, and the terminal interface.

const OBJECT = { type: "object" };

export const CHANNEL = {
  id: "runecho",
  methods: {
    // `ai-governor doctor` calls this to see that the plugin is loaded.
    status: { input: OBJECT, output: OBJECT },
    // The user has closed a terminal interface.
    leave: { input: OBJECT, output: OBJECT },
  },
  events: {
    notice: { schema: OBJECT },
    // The plugin sends this to itself, to learn that it has seen every earlier event.
    mark: { schema: OBJECT },
  },
};
