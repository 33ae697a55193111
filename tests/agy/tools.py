"""The model's tools. Each gives the permission that it needs, the question that asks for it, and the act."""

from pathlib import Path

from peers import Failed, shell

ARGUMENTS = {
    "run_command": {"CommandLine": "string", "Cwd": "string", "WaitMsBeforeAsync": "integer"},
    "write_to_file": {"TargetFile": "string", "CodeContent": "string", "Overwrite": "boolean"},
    "view_file": {"AbsolutePath": "string"},
    "call_mcp_tool": {"ServerName": "string", "ToolName": "string", "Arguments": "object"},
}


def declare(name, description, schema):
    return {"name": name, "description": description, "parametersJsonSchema": schema}


BUILT_IN = [
    declare(name, name, {"type": "object", "properties": {key: {"type": kind} for key, kind in keys.items()}})
    for name, keys in ARGUMENTS.items()
]


def absolute(path):
    if not Path(path).is_absolute():
        raise Failed(f"{path} is not an absolute path")
    return Path(path)


def run_command(agent, args):
    async def act():
        status, output = await shell(args["CommandLine"], args.get("Cwd"), agent.env)
        return f"Command exited with code {status}.\n\nCommand output:\n{output}"

    about = f"Requesting permission for:\n   {args['CommandLine']}\n\nRun this command?"
    return ("command", args["CommandLine"]), ("Command", about, "Yes, run command", "No, cancel"), act


def write_to_file(agent, args):
    async def act():
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w" if args.get("Overwrite") else "x") as opened:
            opened.write(args["CodeContent"])
        return f"Created file {file.as_uri()} with requested content."

    about = f"{(file := absolute(args['TargetFile']))}\nAllow creation of this file?"
    return ("write_file", str(file)), ("Create file", about, "Yes, allow creation", "No, deny creation"), act


def view_file(agent, args):
    async def act():
        return file.read_text(errors="replace")

    about = f"{(file := absolute(args['AbsolutePath']))}\nAllow access to this file?"
    return ("read_file", str(file)), ("File access", about, "Yes, allow access", "No, deny access"), act


def call_mcp_tool(agent, args):
    async def act():
        result = await server.ask("tools/call", name=args["ToolName"], arguments=args.get("Arguments", {}))
        text = "\n".join(part.get("text", "") for part in result["content"])
        if result.get("isError"):
            raise Failed(text)
        return text

    server, name = agent.servers[args["ServerName"]], f"{args['ServerName']}/{args['ToolName']}"
    about = f"{name}\nAllow calling this tool?"
    return ("mcp", name), ("MCP", about, "Yes, allow tool call", "No, deny tool call"), act


TOOLS = {tool.__name__: tool for tool in (run_command, write_to_file, view_file, call_mcp_tool)}
