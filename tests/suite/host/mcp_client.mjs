// Calls one tool through the official SDK's client, and prints the tools' names and the result.
import { createRequire } from "node:module";

const [packages, command, name] = process.argv.slice(2);
const load = createRequire(`${packages}/`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, env: process.env }));
const { tools } = await client.listTools();
const result = await client.callTool({ name, arguments: {} });
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), result }));
await client.close();
