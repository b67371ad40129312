# One API for one person: spanway serve --config api.yaml
# The names of operations are those of the shop in `spanway demo`. Put your own in their place.
version: 1
sources:
  store:
    openapi: ${STORE_DOCUMENT}
    base_url: ${STORE_URL}
    credential:
      bearer: ${STORE_TOKEN}
    writes: confirm # You see and approve each write.
    exclude: ["delete*"]
    mask:
      fields: [email]
      detect: [phone, card]
