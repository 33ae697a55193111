name: openarms
version: "0.2.0"
description: Seats Hermes in an OpenArms team, and hands it the gateway's messages if OpenArms is set to take them.
# There is no provides_tools: the tools depend on the seat's role, and OpenArms names them at run time.
provides_hooks:
  - pre_llm_call
  - post_llm_call
  - post_api_request
  - api_request_error
  - on_session_end
  - transform_llm_output
  - pre_tool_call
  - pre_approval_request
  - post_approval_response
  - pre_gateway_dispatch
