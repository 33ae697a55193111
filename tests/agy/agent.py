"""A conversation: the loop, its hooks and permissions. The full transcript is all that it remembers."""

import asyncio
import itertools
import json
import time
import uuid
from contextlib import suppress

from customization import DATA, GEMINI
from peers import Failed, Server, generate, shell
from tools import BUILT_IN, TOOLS, declare

# The strictest of several hooks' decisions counts. Anything else denies, `{}` included.
DECISIONS = ("allow", "auto_approve", "ask", "force_ask")
SHORT = 2000


class Agent:
    def __init__(self, options, settings, found, terminal):
        self.options, self.settings, self.found, self.terminal = options, settings, found, terminal
        self.servers, self.eager, self.declarations, self.steps = {}, {}, list(BUILT_IN), []
        self.id = options.conversation
        if self.id and self.transcript.exists():
            self.steps = [json.loads(line) for line in self.transcript.read_text().splitlines()]
        else:
            terminal.lines += [f'warning: conversation "{self.id}" not found'] if self.id else []
            self.id = str(uuid.uuid4())
        self.env = {"ANTIGRAVITY_CONVERSATION_ID": self.id}

    @property
    def transcript(self):
        return DATA / "brain" / self.id / ".system_generated/logs/transcript_full.jsonl"

    async def connect(self):
        for name, config in self.found.servers.items():
            with suppress(OSError, Failed):
                self.servers[name] = await Server().start(config)
                for key, tool in self.servers[name].tools.items():
                    if config.get("tools", {}).get(key, {}).get("eager"):
                        self.eager[own := f"mcp_{name}_{key}"] = {"ServerName": name, "ToolName": key}
                        self.declarations.append(declare(own, tool.get("description"), tool["inputSchema"]))
                    else:
                        self.found.prompt += f"\nLazy MCP tool: {name}/{key}"

    def record(self, source, kind, content, **more):
        step = {"step_index": len(self.steps), "source": source, "type": kind, "status": "DONE"}
        step["created_at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        step |= ({"content": content} if content else {}) | more
        self.steps.append(step)
        cut = {"content": content[:SHORT], "truncated_fields": ["content"]} if content[SHORT:] else {}
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        for file, line in ((self.transcript, step), (self.transcript.with_stem("transcript"), step | cut)):
            with file.open("a") as opened:
                print(json.dumps(line), file=opened)

    def contents(self):
        """A call that never got its result is left out."""
        for step in self.steps:
            text = step.get("content", "")
            if step["type"] == "PLANNER_RESPONSE":
                calls = iter(step.get("tool_calls", ()))
            if step["type"] == "GENERIC":
                yield {"role": "model", "parts": [{"functionCall": (call := next(calls))}]}
                response = {"name": call["name"], "response": {"output": text}}
                yield {"role": "user", "parts": [{"functionResponse": response}]}
            elif text:
                yield {"role": "model" if step["source"] == "MODEL" else "user", "parts": [{"text": text}]}

    async def hooks(self, event, **fields):
        """What the hooks printed. One that fails or runs out of time fails a tool, and nothing else."""
        fields |= {"hookEventName": event, "conversationId": self.id, "modelName": self.options.model}
        fields |= {"workspacePaths": list(map(str, self.found.workspaces)), "lastUserInput": self.input}
        fields |= {"transcriptPath": str(self.transcript), "cwd": str(self.found.workspaces[0])}
        fields["artifactDirectoryPath"] = str(self.transcript.parents[2])
        printed = []
        for its_event, matcher, command, timeout, folder in self.found.hooks:
            if its_event == event and matcher.fullmatch(fields.get("toolCall", {}).get("name", "")):
                try:
                    running = shell(command, folder, self.env, json.dumps(fields).encode())
                    status, output = await asyncio.wait_for(running, timeout)
                    if status:
                        raise ValueError(f"exit status {status}")
                    printed += [dict(json.loads(output))] if output.strip() else []
                except (TimeoutError, TypeError, ValueError) as error:
                    if event == "PreToolUse":
                        raise Failed(f"JSON hook failed: {str(error) or 'signal: killed'}") from None
        return printed

    async def inject(self, event, **fields):
        """Records the lasting messages, and returns those that are for one request."""
        steps = [step for said in await self.hooks(event, **fields) for step in said.get("injectSteps", ())]
        for step in steps:
            if isinstance(message := step.get("systemMessage"), dict):
                text = f"<SYSTEM_MESSAGE>\n{message['systemMessage']}\n</SYSTEM_MESSAGE>"
                self.record("SYSTEM", "SYSTEM_MESSAGE", text)
        return [step["ephemeralMessage"] for step in steps if "ephemeralMessage" in step]

    async def turn(self, text):
        self.input, new = text, not self.steps
        self.record("USER_EXPLICIT", "USER_INPUT", f"<USER_REQUEST>\n{text}\n</USER_REQUEST>")
        if new:
            await self.inject("SessionStart")
        ending = {"terminationReason": "NO_TOOL_CALL", "error": ""}
        try:
            for number in itertools.count():
                if not await self.invoke(invocationNum=number, initialNumSteps=len(self.steps)):
                    break
        except (Failed, OSError) as error:
            ending = {"terminationReason": "ERROR", "error": f"generating and executing: {error}"}
            self.terminal.say(f"⚠ agent executor error: {ending['error']}\nError ID: {uuid.uuid4()}")
        await self.hooks("Stop", executionNum=0, fullyIdle=True, **ending)

    async def invoke(self, **counts):
        passing, contents = await self.inject("PreInvocation", **counts), list(self.contents())
        for text in passing:
            if result := contents[-1]["parts"][0].get("functionResponse"):
                result["response"]["output"] += f"\n\n{text}"
            else:
                contents.append({"role": "user", "parts": [{"text": text}]})
        request = {"systemInstruction": {"parts": [{"text": self.found.prompt}]}, "contents": contents}
        request["tools"] = [{"functionDeclarations": self.declarations}]
        parts = await generate(self.options.model, request)
        text = "".join(part.get("text", "") for part in parts)
        calls = [{"args": {}} | part["functionCall"] for part in parts if "functionCall" in part]
        self.record("MODEL", "PLANNER_RESPONSE", text, **({"tool_calls": calls} if calls else {}))
        self.terminal.say("  " + text.replace("\n", "\n  "))
        for call in calls:
            try:
                self.record("MODEL", "GENERIC", await self.use(call))
            except (Failed, OSError, KeyError) as error:
                self.record(
                    "MODEL", "GENERIC", f"Encountered error in tool execution: {error}", status="ERROR"
                )
        await self.inject("PostInvocation", **counts)
        return calls

    def ruled(self, verdict, action, target):
        covering = {"*", target, target.partition("/")[0] + "/*"}
        covering |= {target[:end] for end, mark in enumerate(target) if mark in " /" and action != "mcp"}
        rules = self.settings.get("permissions", {}).get(verdict, ())
        return any(f"{action}({cover})" in rules for cover in covering)

    async def use(self, call):
        name, args = call["name"], call["args"]
        if name in self.eager:
            name, args = "call_mcp_tool", self.eager[name] | {"Arguments": args}
        (action, target), dialog, act = TOOLS[name](self, args)
        self.terminal.say(f"● {call['name']} ({target}) (ctrl+o to expand)")
        fields = {"toolCall": {"id": uuid.uuid4().hex[:8]} | call, "stepIdx": len(self.steps)}
        decision = "allow"
        for said in await self.hooks("PreToolUse", **fields):
            if said.get("decision") not in DECISIONS:
                raise Failed(f"tool call denied by pre-tool hook: {said.get('reason', '')}")
            decision = max(decision, said["decision"], key=DECISIONS.index)
        if self.ruled("deny", action, target):
            raise Failed(f"Permission denied for {action}({target}). Matches user-configured deny rule.")
        inside = any(target.startswith(f"{folder}/") for folder in (GEMINI, *self.found.workspaces))
        free = decision == "auto_approve" or self.ruled("allow", action, target)
        free |= action == "read_file" and inside
        asks = not free or decision == "force_ask" or self.ruled("ask", action, target)
        if asks and not self.options.dangerously_skip_permissions:
            await self.terminal.permit(*dialog)
        result = await act()
        await self.hooks("PostToolUse", error="", **fields)
        return result
