version: 1
sources:
  store:
    openapi: openapi.yaml
    base_url: ${file:url}
    credential: {bearer: "${file:token}"}
    writes: confirm
    exclude: [deleteProduct]
    mask: {fields: [email]}
  sales:
    database: shop.db
    mask: {columns: [customer.email]}
audit:
  url: sqlite:///audit.db
secret: ${file:secret}
