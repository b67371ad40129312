# Each of these needs a feature that a bridge does not have.
server:
  # It sends no log messages to the client. Its logs are the operator's.
  - logging-set-level
  - tools-call-with-logging
  # It never asks the client's model for anything.
  - tools-call-sampling
  # It asks the user only to approve a write, and never for text, numbers or choices.
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # A backend's reply has one media type, so no result holds an image and a resource together.
  - tools-call-mixed-content
  # Its resources are all at spanway://, and these read fixed addresses at test://.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  # No backend tells it when a resource changes, so it offers no subscription to one.
  - resources-subscribe
  - resources-unsubscribe
  # Its prompts are text.
  - prompts-get-embedded-resource
  - prompts-get-with-image
