version: 1
sources:
  sales:
    database: ${SALES_DATABASE}
    mask: {columns: [customer.email]}
roles:
  manager:
    sources:
      sales: {}
  desk:
    rate: 60/minute
    sources:
      sales:
        include: [customer]
        row_rules: {customer: "country = :country"}
auth:
  keys:
    - {name: manager, key: "${MANAGER_KEY}", role: manager}
    - {name: desk-japan, key: "${DESK_KEY}", role: desk, claims: {country: Japan}}
