"""The one policy for a tool call, wherever it came from. A refusal is a reply, and it is logged."""

from pydantic import ValidationError

from openarms.core.events import ToolCallRejected
from openarms.core.fleet import SeatSpec
from openarms.core.step import Refusal, Reply
from openarms.errors import plain_errors
from openarms.tools.base import Means
from openarms.tools.registry import TOOLS, for_role


async def call(means: Means, caller: SeatSpec, call_id: str, name: str, arguments: object) -> Reply:
    """A call that is repeated with the same id has no second effect, and gets the first reply."""

    async def reject(code: str, sentence: str) -> Reply:
        await means.engine.submit(ToolCallRejected(caller.name, name, code, sentence))
        return Reply(sentence, refused=True)

    yours = ", ".join(tool.name for tool in for_role(caller.role))
    if not (tool := TOOLS.get(name)):
        return await reject("unknown_tool", f"There is no tool called {name}. Yours are: {yours}.")
    if caller.role not in tool.roles:
        return await reject("toolset_not_allowed", f"A {caller.role} cannot call {name}. Yours are: {yours}.")
    if isinstance(arguments, dict):
        # Models often spell a left-out argument as null.
        arguments = {key: value for key, value in arguments.items() if value is not None}
    key = f"tool:{caller.name}:{call_id}"
    try:
        request = tool.called(arguments, key)
        outcome = await request.run(means, caller)
    except ValidationError as error:
        return await reject("invalid_args", f"Nothing was done. {'; '.join(plain_errors(error))}.")
    except Refusal as refusal:
        # What a repeated call did the first time may be why it would be refused now.
        outcome = ToolCallRejected(caller.name, name, "refused", str(refusal))
        first = await means.engine.submit(outcome, key=key)
        return first if first.text else Reply(str(refusal), refused=True)
    if isinstance(outcome, str):
        return Reply(outcome)
    reply = await means.engine.submit(outcome, key=key)
    return reply if reply.refused else Reply(f"{reply.text}\n{await request.afterword(means)}".strip())
