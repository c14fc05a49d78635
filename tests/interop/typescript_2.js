// Runs a job of tests/src/clients.rs with the TypeScript SDK 2.x.

import { writeFileSync } from "node:fs";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { server, calls, mode, mark } = JSON.parse(process.argv[2]);
const transport = server.command
  ? new StdioClientTransport(server)
  : new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } });

const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const call of calls) {
  results.push(await client.callTool(call, { onprogress: () => writeFileSync(mark, "") }));
}
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), tools, results }));
await client.close();
