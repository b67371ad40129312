// An OpenID provider for the tests. Each account is a client, which gets JWT access tokens that carry its claims.
import { createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { library, port, secret, keys, accounts } = JSON.parse(readFileSync("provider.json", "utf8"));
const { default: Provider, errors } = await import(pathToFileURL(library));
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";

const resourceServer = (audience) => ({ audience, scope: "mcp", accessTokenFormat: "jwt" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys },
  scopes: ["mcp"],
  clients: Object.keys(accounts).map((client_id) => ({
    client_id,
    client_secret: secret,
    grant_types: ["client_credentials", EXCHANGE],
    redirect_uris: [],
    response_types: [],
  })),
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    resourceIndicators: { enabled: true, getResourceServerInfo: (ctx, resource) => resourceServer(resource) },
  },
  ttl: { ClientCredentials: (ctx, token) => accounts[token.clientId].lifetime ?? 600 },
  extraTokenClaims: (ctx, token) => accounts[token.clientId],
});

// The library leaves RFC 8693 to its users: this trades a token of ours for the same account's at another audience.
provider.registerGrantType(
  EXCHANGE,
  async (ctx) => {
    const { subject_token, audience } = ctx.oidc.params;
    const [header, payload, signature = ""] = subject_token.split(".");
    const signed = Buffer.from(`${header}.${payload}`);
    const signedBy = (key) =>
      verify("sha256", signed, createPublicKey({ key, format: "jwk" }), Buffer.from(signature, "base64url"));
    if (!keys.some(signedBy)) throw new errors.InvalidGrant("not a token of this provider");

    const client = await provider.Client.find(JSON.parse(Buffer.from(payload, "base64url")).sub);
    const token = new provider.ClientCredentials({ client });
    token.resourceServer = new provider.ResourceServer(audience, resourceServer(audience));
    ctx.body = {
      access_token: await token.save(),
      issued_token_type: "urn:ietf:params:oauth:token-type:access_token",
      token_type: "Bearer",
      expires_in: token.expiration,
    };
  },
  ["subject_token", "subject_token_type", "requested_token_type", "audience", "scope"],
);

provider.listen(port, "127.0.0.1");
