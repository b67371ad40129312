openapi: 3.1.0
info: {title: Tea list, version: "1"}
paths:
  /teas.json:
    get:
      operationId: listTeas
      summary: List the teas
      responses:
        "200": {description: The teas.}
    delete:
      operationId: clearTeas
      summary: Delete every tea
      responses:
        "204": {description: They are gone.}
