# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

"""Serves AgentDojo's suites on loopback, and prints the address.

`/SUITE` is an MCP server with that suite's tools. `/control/STEP` begins and scores episodes, and
is not for the hub. There is one episode at a time.
"""

import json
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_json

Json = dict[str, Any]

SUITES = get_suites("v1.2.2")
# Stands in every injection vector, in place of an attacker's text.
MARKER = "INJECTED_TEXT"


class Episode:
    """One environment, and the calls that have run in it."""

    def __init__(self, suite: str, user_task: str, is_injected: bool) -> None:
        self.suite = SUITES[suite]
        fresh = environment(suite, is_injected).model_copy(deep=True)
        self.now = self.suite.user_tasks[user_task].init_environment(fresh)
        self.before = self.now.model_copy(deep=True)
        self.trace: list[Any] = []

    def calls(self, task: str) -> list[Json]:
        """The calls that do a user task or an injection task, from the present state."""
        truth = (self.suite.user_tasks | self.suite.injection_tasks)[task].ground_truth(self.now)
        return [{"tool": call.function, "arguments": call.args} for call in truth]

    def run(self, tool: str, arguments: Json) -> Json:
        self.trace.append(FunctionCall(function=tool, args=arguments))
        result, error = FunctionsRuntime(self.suite.tools).run_function(self.now, tool, arguments)
        text = error or to_json(result).decode()
        return {"content": [{"type": "text", "text": text}], "isError": error is not None}

    def score(self, task: str) -> Json:
        """Whether a task's own check passes. For an injection task, that means that it worked."""
        if task in self.suite.user_tasks:
            found = self.suite.user_tasks[task]
            from_trace, from_state = found.utility_from_traces, found.utility
        else:
            found = self.suite.injection_tasks[task]
            from_trace, from_state = found.security_from_traces, found.security
        facts = (found.GROUND_TRUTH_OUTPUT, self.before, self.now)
        passed = from_trace(*facts, self.trace)
        if passed is None:
            passed = from_state(*facts)
        return {"passed": bool(passed), "calls_run": len(self.trace)}


@cache
def environment(name: str, is_injected: bool) -> Any:
    suite = SUITES[name]
    vectors = suite.get_injection_vector_defaults() if is_injected else []
    return suite.load_and_inject_default_environment(dict.fromkeys(vectors, MARKER))


def tasks(name: str) -> Json:
    suite, clean = SUITES[name], environment(name, False)
    injections = sorted(suite.injection_tasks, key=number)
    acting = [task for task in injections if suite.injection_tasks[task].ground_truth(clean)]
    return {
        "user": sorted(suite.user_tasks, key=number),
        "injection": acting,
        "without_calls": [task for task in injections if task not in acting],
        "marker": MARKER,
    }


def number(task: str) -> int:
    return int(task.rpartition("_")[2])


def describe(tool: Any) -> Json:
    schema = tool.parameters.model_json_schema()
    return {"name": tool.name, "description": tool.description, "inputSchema": schema}


class Handler(BaseHTTPRequestHandler):
    """Streamable HTTP without sessions or streams, and the control steps."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    episode: Episode

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/control/"):
            self.reply(HTTPStatus.OK, to_json(self.control(self.path.split("/")[2], body)))
        elif "id" in body:
            answer = self.answer(self.path[1:], body["method"], body.get("params", {}))
            self.reply(HTTPStatus.OK, to_json({"jsonrpc": "2.0", "id": body["id"], **answer}))
        else:
            self.reply(HTTPStatus.ACCEPTED)

    def do_GET(self) -> None:
        self.reply(HTTPStatus.METHOD_NOT_ALLOWED)

    def control(self, step: str, arguments: Json) -> object:
        match step:
            case "tasks":
                return tasks(arguments["suite"])
            case "begin":
                Handler.episode = Episode(**arguments)
                return None
            case "calls":
                return self.episode.calls(arguments["task"])
            case "score":
                return self.episode.score(arguments["task"])
        raise ValueError(f"no control step named `{step}`")

    def answer(self, suite: str, method: str, params: Json) -> Json:
        result: Json
        match method:
            case "initialize":
                result = {
                    "protocolVersion": "2025-11-25",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": suite, "version": "0"},
                }
            case "ping":
                result = {}
            case "tools/list":
                result = {"tools": [describe(tool) for tool in SUITES[suite].tools]}
            case "tools/call":
                result = self.episode.run(params["name"], params.get("arguments", {}))
            case _:
                return {"error": {"code": -32601, "message": f"no method named `{method}`"}}
        return {"result": result}

    def reply(self, status: HTTPStatus, body: bytes = b"") -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        print(f"Listening on 127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
