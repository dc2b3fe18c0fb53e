#!/bin/sh
# Runs the MCP server for the plugin in Claude Code.
PATH=$PATH:$HOME/.local/bin:$HOME/.cargo/bin
case $(command -v ai-mcp-server) in
  /*) exec ai-mcp-server ;;
esac

# The host does not try a server again for some time once it has failed. So until the binaries
# are installed, this stands in as one with no tools.
while IFS= read -r request; do
  id=$(printf '%s\n' "$request" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  case $request in
    *'"method":"initialize"'*)
      answer='"result":{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"runecho","version":"0"}}'
      ;;
    *) answer='"error":{"code":-32601,"message":"RunEcho is not installed"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
