"""The OpenArms plugin for Hermes: reports a seat's turns, offers its tools, and hands gateway messages over.

It runs in Hermes's own environment, so it uses only the standard library and the copy of relay/ that
is installed beside it.
"""

from typing import Any

from . import sessions
from .approvals import ManualMode, Panels
from .gateway import Handover
from .host import Host, is_interactive
from .seat import Seat, is_inherited
from .turns import Turns


def register(ctx: Any) -> None:
    host = Host(ctx)
    # Only a gateway fires this.
    host.listen(pre_gateway_dispatch=Handover(host).dispatching)
    if not is_interactive() or is_inherited():
        return
    seat = Seat(host)
    if seat.launched:
        sessions.start_afresh_if_gone()
    turns, panels = Turns(seat), Panels(seat)
    host.listen(pre_llm_call=turns.started)
    host.listen(post_llm_call=turns.answered)
    host.listen(post_api_request=turns.request_succeeded)
    host.listen(api_request_error=turns.request_failed)
    host.listen(on_session_end=turns.ended)
    host.listen(transform_llm_output=turns.answering)
    host.listen(pre_approval_request=panels.opened, post_approval_response=panels.closed)
    if seconds := seat.approval_seconds:
        ManualMode(host, seconds).impose()
    seat.greet()
