"""A bot in a forum, asked in plain HTTP so that Telegram's own words are seen."""

import json
from contextlib import asynccontextmanager

import httpx
import pytest

# Under 20 writes a minute.
WRITE_PAUSE = 3.5
# For what is not known to count as a write: reactions, typing and deletes.
LIGHT_PAUSE = 1
LIGHT = {"setMessageReaction", "sendChatAction", "deleteMessage"}
LONGEST_WAIT = 300


class Trial:
    """`topic` is made for one check. `pause` waits, or winds the local forum's clock."""

    def __init__(self, http, chat, pause):
        self.chat, self.pause = chat, pause
        self.topic = None
        self.floods = []
        self._http = http
        self._topics, self._outside = [], []

    async def ask(self, method, files=None, **params):
        """Telegram's whole reply. A 429 is noted and waited out, so that cleaning up still works."""
        form = {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in ({"chat_id": self.chat} | params).items()
        }
        await self.pause(LIGHT_PAUSE if method in LIGHT else WRITE_PAUSE)
        reply = await self._post(method, form, files)
        if reply.get("error_code") == 429:
            wait = reply["parameters"]["retry_after"]
            self.floods.append((method, wait))
            if wait <= LONGEST_WAIT:
                await self.pause(wait + 1)
                reply = await self._post(method, form, files)
        if reply["ok"] and method == "createForumTopic":
            self.made(reply["result"]["message_thread_id"])
        if reply["ok"] and method == "sendMessage" and not reply["result"].get("is_topic_message"):
            self._outside.append(reply["result"]["message_id"])
        if reply["ok"] and method == "deleteForumTopic":
            self._topics.remove(params["message_thread_id"])
        return reply

    async def do(self, method, files=None, **params):
        reply = await self.ask(method, files, **params)
        if not reply["ok"]:
            pytest.fail(f"{method} was refused: {reply['description']}", pytrace=False)
        return reply["result"]

    async def refusal(self, method, **params):
        reply = await self.ask(method, **params)
        if reply["ok"]:
            pytest.fail(f"{method} was expected to be refused, and was accepted", pytrace=False)
        print(f"{method}: {reply['description']}")
        return reply["description"].removeprefix("Bad Request: ")

    async def say(self, text, **params):
        params = {"message_thread_id": self.topic, "disable_notification": True} | params
        return await self.do("sendMessage", text=text, **params)

    def made(self, topic):
        if topic not in self._topics:
            self._topics.append(topic)
        return topic

    async def clean_up(self):
        replies = [await self.ask("deleteMessage", message_id=each) for each in self._outside]
        replies += [await self.ask("deleteForumTopic", message_thread_id=each) for each in self._topics[:]]
        left = [each["description"] for each in replies if not each["ok"]]
        if left := [each for each in left if "TOPIC_ID_INVALID" not in each]:
            pytest.fail(f"Delete what is named “OpenArms test” by hand: {left}", pytrace=False)

    async def _post(self, method, form, files):
        try:
            return (await self._http.post(method, data=form, files=files)).json()
        except (httpx.HTTPError, ValueError) as error:
            kind = type(error).__name__
        # Outside the handler, since the error's traceback can show the address, which holds the token.
        pytest.fail(f"{method} got no proper reply: {kind}", pytrace=False)


@asynccontextmanager
async def open_trial(http, chat, pause):
    trial = Trial(http, chat, pause)
    try:
        trial.topic = (await trial.do("createForumTopic", name="OpenArms test"))["message_thread_id"]
        yield trial
    finally:
        await trial.clean_up()
