// A real authorization server on loopback, whose one user consents to everything.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const scope = "orders:read";

const provider = new Provider(issuer, {
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  scopes: ["openid", scope],
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: () => ({ org: "acme" }),
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => ({ scope, accessTokenFormat: "jwt" }) },
  },
});

async function consent(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "user-17", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId: "user-17" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const serve = provider.callback();
server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? consent : serve)(request, response));
console.error(`listening on ${issuer}`);
