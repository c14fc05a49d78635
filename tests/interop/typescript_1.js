// Runs a job of tests/src/clients.rs with the TypeScript SDK 1.x.

import { writeFileSync } from "node:fs";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { server, calls, mark } = JSON.parse(process.argv[2]);
const transport = server.command
  ? new StdioClientTransport(server)
  : new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } });

// This SDK reports the negotiated revision only to the transport.
let revision;
const tellTransport = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (settled) => {
  revision = settled;
  tellTransport?.(settled);
};

const client = new Client({ name: "interop", version: "1" });
await client.connect(transport);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const call of calls) {
  results.push(await client.callTool(call, undefined, { onprogress: () => writeFileSync(mark, "") }));
}
console.log(JSON.stringify({ revision, tools, results }));
await client.close();
