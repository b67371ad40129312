# A team's deployment: callers with roles, several replicas, and one audit.
# compose.yaml and kustomization.yaml both run this file; team.env.example lists its variables.
# The names of tables and operations are those of the shop in `spanway demo`. Put your own in their place.
version: 1
sources:
  store:
    openapi: ${STORE_DOCUMENT}
    base_url: ${STORE_URL}
    credential:
      bearer: ${STORE_READ_TOKEN}
    write_credential:
      bearer: ${STORE_WRITE_TOKEN}
    writes: confirm
    exclude: ["delete*"]
    mask:
      fields: [email]
  sales:
    database: ${SALES_DATABASE}
    mask:
      columns: [customer.email]

roles:
  analyst:
    rate: 120/minute
    sources:
      store: {writes: deny}
      sales: {}
  support:
    rate: 60/minute
    sources:
      store: {}
      sales:
        row_rules:
          customer: country = :country
          purchase: customer_id in (select id from customer where country = :country)
  monitor: {} # It sees no source, and its key opens /metrics.

auth:
  keys:
    - {name: analyst, key: "${ANALYST_KEY}", role: analyst}
    - {name: desk-japan, key: "${DESK_JAPAN_KEY}", role: support, claims: {country: Japan}}
    - {name: prometheus, key: "${METRICS_KEY}", role: monitor}
  # To let people sign in with your identity provider:
  # jwt: {issuer: "https://id.example.com", audience: "${PUBLIC_URL}", role_claim: role}

http:
  public_url: ${PUBLIC_URL}
audit:
  url: ${AUDIT_DATABASE}
  retention: 365d
state: ${REDIS_URL}
secret: ${SPANWAY_SECRET}
