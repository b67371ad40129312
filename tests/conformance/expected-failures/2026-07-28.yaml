# Each of these needs a feature that a bridge does not have.
server:
  # It sends no log messages to the client. Its logs are the operator's.
  - server-stateless:sep-2575-server-no-log-without-loglevel
  # No tool changes the server's own lists. They follow the config and the backends.
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  # It never asks for the client's model or its roots. The first wants -32021 to name sampling, not elicitation.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check
  # It asks the user one thing, to approve a write. These want a user's name, or several questions, or a prompt that asks.
  - input-required-result-basic-elicitation
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-non-tool-request
  # This sends that name without a request state, and an answer that is not bound to its question must not count.
  - input-required-result-ignore-extra-params
  # A backend's reply has one media type, so no result holds an image and a resource together.
  - tools-call-mixed-content
  # Its resources are all at spanway://, and these read fixed addresses at test://.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  # Its prompts are text.
  - prompts-get-embedded-resource
  - prompts-get-with-image
