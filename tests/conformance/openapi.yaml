# The suite calls tools by name. With the source's prefix, `test_`, these are those names.
openapi: 3.1.0
info: {title: Conformance fixtures, version: "1"}
x-replies: &replies
  responses: {"200": {description: Done.}}
paths:
  /text:
    get: {<<: *replies, operationId: simple_text, summary: Get some text}
  /image:
    get: {<<: *replies, operationId: image_content, summary: Get an image}
  /audio:
    get: {<<: *replies, operationId: audio_content, summary: Get a sound}
  /file:
    get: {<<: *replies, operationId: embedded_resource, summary: Get a file}
  /missing:
    get: {<<: *replies, operationId: error_handling, summary: Fail}
  /slow:
    get: {<<: *replies, operationId: tool_with_progress, summary: Take some seconds}
  /writes/1:
    post: {<<: *replies, operationId: input_required_result_elicitation, summary: Write after approval}
  /writes/2:
    post: {<<: *replies, operationId: input_required_result_request_state, summary: Write after approval}
  /writes/3:
    post: {<<: *replies, operationId: input_required_result_tampered_state, summary: Write after approval}
  /writes/4:
    post: {<<: *replies, operationId: missing_capability, summary: Write after approval}
  /writes/5:
    post: {<<: *replies, operationId: streaming_elicitation, summary: Write after approval}
