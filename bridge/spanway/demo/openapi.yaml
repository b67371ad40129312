openapi: 3.1.0
info:
  title: Tea shop
  version: "1"
security:
  - token: []
paths:
  /products:
    get:
      operationId: listProducts
      summary: List the teas on sale
      parameters:
        - name: kind
          in: query
          description: Only teas of this kind.
          schema: {$ref: "#/components/schemas/Kind"}
      responses:
        "200":
          description: The teas.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Product"}}
  /products/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    delete:
      operationId: deleteProduct
      summary: Take a tea off sale
      responses:
        "204": {description: It is gone.}
  /orders/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getOrder
      summary: Get an order, with its customer
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "404": {description: There is no such order.}
  /orders/{id}/refund:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: refundOrder
      summary: Refund an order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              properties:
                reason: {type: string, description: What the customer is told.}
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "404": {description: There is no such order.}
        "409": {description: It was refunded before.}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: integer, minimum: 1, maximum: 999999}}
  responses:
    Order:
      description: The order.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Order"}
  schemas:
    Kind: {type: string, enum: [green, black, oolong, herbal]}
    Product:
      type: object
      properties:
        id: {type: integer}
        name: {type: string}
        kind: {$ref: "#/components/schemas/Kind"}
        price: {type: number, description: Euros for 100 g.}
        stock: {type: integer}
    Order:
      type: object
      properties:
        id: {type: integer}
        status: {type: string, enum: [paid, shipped, refunded]}
        product: {type: string}
        total: {type: number}
        customer:
          type: object
          properties:
            name: {type: string}
            email: {type: string, format: email}
