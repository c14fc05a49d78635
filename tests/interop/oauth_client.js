// Given only a gateway's URL, signs in as a desktop client does, and calls a tool.

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const redirectUrl = "http://127.0.0.1/callback";
const kept = {};

// Stands in for the browser, up to the redirect back to the client.
async function codeFrom(start) {
  const cookies = new Map();
  let url = start;
  while (!url.href.startsWith(redirectUrl)) {
    const response = await fetch(url, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    if (!response.headers.has("location")) throw new Error(await response.text());
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    url = new URL(response.headers.get("location"), url);
  }
  if (!url.searchParams.has("code")) throw new Error(url.href);
  return url.searchParams.get("code");
}

const authProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => (kept.verifier = verifier),
  redirectToAuthorization: async (url) => (kept.code = await codeFrom(url)),
};
const transport = () => new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });

const refused = transport();
await new Client({ name: "interop", version: "1" }).connect(refused).catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
await refused.finishAuth(kept.code);

const client = new Client({ name: "interop", version: "1" });
await client.connect(transport());
const result = await client.callTool({ name: "my_tenant", arguments: {} });
console.log(JSON.stringify({ client: kept.client.client_id, token: kept.tokens.access_token, result }));
await client.close();
