name: openarms
version: "0.1.0"
description: Seats Hermes in an OpenArms team. Does nothing outside an OpenArms seat.
provides_hooks:
  - pre_llm_call
  - post_llm_call
  - post_api_request
  - api_request_error
  - on_session_end
  - pre_tool_call
  - pre_approval_request
  - post_approval_response
