"""The command menu: its scopes, and the rules for names and descriptions."""

import pytest
from aiogram.types import BotCommand, BotCommandScopeChat, BotCommandScopeDefault


def command(name="status", description="Show the board", **more):
    return {"commands": [{"command": name, "description": description, **more}]}


async def test_each_scope_keeps_its_own_list(forum, bot):
    chat = BotCommandScopeChat(chat_id=forum.chat_id)
    general, local = (
        BotCommand(command="help", description="Help"),
        BotCommand(command="go", description="가"),
    )
    await bot.set_my_commands([general])
    assert await bot.get_my_commands(chat) == []
    await bot.set_my_commands([local], chat)
    assert forum.commands == {"go": "가"}
    assert [c.command for c in await bot.get_my_commands(chat)] == ["go"]
    assert [c.command for c in await bot.get_my_commands(BotCommandScopeDefault())] == ["help"]
    await bot.set_my_commands([])
    assert (forum.commands, await bot.get_my_commands()) == ({}, [])


async def test_the_limits_themselves_are_allowed(forum, bot):
    names = [f"c_{number:030}" for number in range(100)]
    await bot.set_my_commands([BotCommand(command=f"/{n}", description="😀" * 256 + " ") for n in names])
    assert forum.commands == dict.fromkeys(names, "😀" * 256)


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        (command("/"), "command must be non-empty"),
        (command("x" * 33), "command length must not exceed 32"),
        (command("Status"), "BOT_COMMAND_INVALID"),
        (command("new-card"), "BOT_COMMAND_INVALID"),
        (command("상태"), "BOT_COMMAND_INVALID"),
        (command(description=" "), "command description must be non-empty"),
        (command(description="x" * 257), "command description length must not exceed 256"),
        (command(description=None), 'Field "description" must be of type String'),
        (command(is_ephemeral=True), "does not model ephemeral commands"),
        ({"commands": [{"command": "go"}]}, 'Can\'t find field "description"'),
        ({"commands": ["go"]}, "expected an Object"),
        ({"commands": "go"}, "can't parse commands JSON object"),
        ({"commands": [{"command": f"c{n}", "description": "x"} for n in range(101)]}, "COMMANDS_TOO_MUCH"),
        ({"scope": "chat"}, "can't parse BotCommandScope JSON object"),
        ({"scope": {"type": "everyone"}}, "Unsupported type specified"),
        ({"scope": {"type": "chat", "chat_id": -1009}}, "chat not found"),
        ({"scope": {"type": "all_group_chats"}}, "does not model the all_group_chats scope"),
        ({"language_code": "ko"}, "does not model language_code"),
    ],
)
async def test_a_bad_list_is_refused_and_the_old_one_stays(forum, call, refusal, params, reason):
    await call("setMyCommands", **command("help", "Help"))
    assert (await refusal("setMyCommands", **command() | params)).endswith(reason)
    assert forum.commands == {"help": "Help"}
