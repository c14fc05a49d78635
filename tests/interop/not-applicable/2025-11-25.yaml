server:
  # A gateway offers tools alone.
  - completion-complete
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - resources-subscribe
  - resources-unsubscribe
  - logging-set-level
  - tools-call-with-logging
  # It asks its client nothing.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # These warn where no session is issued.
  - server-sse-polling
  - server-sse-multiple-streams
