"""A stand-in for the model APIs of Anthropic, OpenAI and Google. It plays a script, and keeps each request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

_NUMBERS = count(1)


class Call(NamedTuple):
    """A tool call for the model to make. A reply that is a plain string is text."""

    tool: str
    arguments: object


class MockApi(ThreadingHTTPServer):
    """Each request that offers tools gets the next of `script`. Any other, such as one for a summary, gets text.

    A function in the script makes its reply from the request.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        self.tokens = 100
        """How many tokens the next reply reports as used. A large number makes an agent compact its conversation."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request):
        self.requests.append(request)
        offers_tools = any(tool != {"functionDeclarations": []} for tool in request.get("tools") or ())
        reply = self.script.pop(0) if self.script and (offers_tools or "input" in request) else "All done."
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path.endswith(":generateContent"):
            self._send(
                "application/json", json.dumps(next(_google("<state_snapshot>Earlier work.</state_snapshot>", 100)))
            )
        elif api := next((api for ending, api in _APIS.items() if path.endswith(ending)), None):
            tokens, self.server.tokens = self.server.tokens, 100
            events = api(self.server.reply_to(request), tokens)
            names_and_data = ((f"event: {e['type']}\n" if "type" in e else "", json.dumps(e)) for e in events)
            self._send("text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in names_and_data))
        else:
            self.send_error(404)

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _anthropic(reply, tokens):
    number, is_call = next(_NUMBERS), isinstance(reply, Call)
    if is_call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if is_call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(reply, tokens):
    """Codex's models call every tool from JavaScript."""
    number = next(_NUMBERS)
    if isinstance(reply, Call):
        program = f"text(JSON.stringify(await tools.{reply.tool}({json.dumps(reply.arguments)})))"
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": program}
    else:
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


def _google(reply, tokens):
    part = (
        {"functionCall": {"name": reply.tool, "args": reply.arguments}} if isinstance(reply, Call) else {"text": reply}
    )
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1},
    }


_APIS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}
