# One database for one person, read-only: spanway serve --config database.yaml
# The names of tables are those of the shop in `spanway demo`. Put your own in their place.
version: 1
sources:
  sales:
    database: ${SALES_DATABASE} # such as postgresql://reader:password@localhost/shop
    description: Customers, teas and what was bought. Prices are in euros.
    mask:
      columns: [customer.email]
    limits:
      timeout: 10
      rows: 100
    queries:
      best_sellers:
        description: The teas of one kind, by units sold
        sql: |
          select product.name, sum(purchase.quantity) as units
          from purchase join product on product.id = purchase.product_id
          where product.kind = :kind
          group by product.name order by units desc
        parameters:
          kind: {type: string}
