"""How a sheet reaches a judge: through an agent's own program, an OpenAI-compatible URL or any command."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from memsearch.config import Config, Folders, JudgeConfig, find_program, folder_from_environment, make_private_folder
from memsearch.consolidate.judge_check import take_check
from memsearch.consolidate.protocol import reply_schema
from memsearch.errors import MemsearchError, cause
from memsearch.parsing.entry import digest
from memsearch.paths import names_in, read_small_file
from memsearch.state.database import transaction
from memsearch.state.passes import JUDGE_CHECKS, JudgeCheck
from memsearch.text.credentials import mask
from memsearch.text.escaping import clean
from memsearch.text.words import shortened

Request = Mapping[str, Any]

_LARGEST_REPLY = 1 << 20
_LONGEST_EXCERPT = 240
_MOST_BROKEN_OBJECTS = 1_000
_OBJECT_OR_TAG = re.compile(r'\{\s*"(?P<key>\w*)|(?P<tag></?think(?:ing)?>|\[/?THINK\])')


class JudgeError(MemsearchError):
    """The judge gave no usable answer to one sheet. The message reads on from "the judge NAME"."""


class JudgeUnavailable(JudgeError):
    """The next sheet would fare no better."""


class Judge(ABC):
    default_model: str | None = None
    default_sheet_size = 100_000

    def __init__(self, settings: JudgeConfig, folders: Folders) -> None:
        self.settings, self.folders = settings, folders
        self.model = settings.model or self.default_model
        self.budget = settings.budget
        """The most characters that one run sends."""
        self.sheet_size = settings.sheet or self.default_sheet_size
        """The most characters in one request."""

    @property
    def name(self) -> str:
        """For people. It leaves out a command's arguments and a URL's path, either of which may hold a key."""
        return f"{self._short_name} ({self.model})" if self.model else self._short_name

    @property
    def program(self) -> str | None:
        """What has to be on PATH, or at this path."""
        return None

    def ask(self, request: Request) -> dict[str, Any]:
        """The reply: an object with this sheet's id and a list of operations, which are still unchecked."""
        try:
            printed = self._reply(request)
        except OSError as error:
            raise JudgeUnavailable(f"cannot be run: {cause(error)}") from error
        if (reply := _last_answer(printed)) is None:
            raise JudgeError(f'gave no JSON object with "operations": {_excerpt(printed) or "its reply was empty"}')
        if str(reply.get("sheet") or request["sheet"]) != request["sheet"]:
            raise JudgeError(f"answered another sheet than the one it was sent: {_excerpt(str(reply['sheet']))}")
        return reply | {"sheet": request["sheet"]}

    def mistakes(self, *, afresh: bool = False) -> list[str]:
        """Why it may not act: nothing if it passed the check, or is excused. Each judge takes the check once."""
        if not (self.settings.check or afresh):
            return []
        key = digest(json.dumps([self.settings.use, self.model, self.settings.arguments]))
        if not afresh and (taken := JUDGE_CHECKS.rows(self.folders, judge=key)):
            return list(taken[0].mistakes)
        mistakes = take_check(self.ask)
        with transaction(self.folders, optional=True):
            JUDGE_CHECKS.put(self.folders, [JudgeCheck(key, tuple(mistakes))])
        return mistakes

    @property
    def _short_name(self) -> str:
        return os.path.basename(self.program or "")

    @abstractmethod
    def _reply(self, request: Request) -> str: ...

    def _too_slow(self) -> JudgeError:
        return JudgeUnavailable(f"gave no answer in {self.settings.timeout} seconds (judge.timeout)")


def _last_answer(printed: str) -> dict[str, Any] | None:
    """Models think aloud, draft an answer, put the real one in a fence and add a remark after it.

    A draft never stands in for an answer that is missing or cut off. A tag inside an answer is only quoted text.
    """
    decoder, answer = json.JSONDecoder(strict=False), None
    is_thinking, position, broken = False, 0, 0
    while found := _OBJECT_OR_TAG.search(printed, position):
        position = found.end()
        if found["tag"]:
            is_thinking, answer = "/" not in found["tag"], None
            continue
        try:
            value, position = decoder.raw_decode(printed, found.start())
        except (ValueError, RecursionError):
            if (broken := broken + 1) > _MOST_BROKEN_OBJECTS:
                return None
            answer = None if found["key"] in ("sheet", "operations") else answer
        else:
            answer = value if "operations" in value else answer
    return answer if answer and isinstance(answer["operations"], list) and not is_thinking else None


def _excerpt(text: str) -> str:
    """The start of what a judge said, on one line, and safe to show."""
    line = mask(" ".join(clean(text[:4096]).split()))
    return shortened(line, _LONGEST_EXCERPT)


class _Finished(NamedTuple):
    status: int
    output: str
    complaint: str

    def checked_output(self) -> str:
        if self.status:
            last_words = "\n".join((self.complaint or self.output).strip().splitlines()[-2:])
            raise JudgeError(f"exited with status {self.status}: {_excerpt(last_words) or 'it gave no reason'}")
        return self.output


class _Program(Judge):
    @property
    def program(self) -> str:
        return str(self.settings.use)

    def _run(self, arguments: Sequence[str], stdin: str, folder: str, variables: Mapping[str, str] = {}) -> _Finished:
        path = find_program(self.program)
        if not path:
            raise JudgeUnavailable(f"was not found: {self.program} is not a program on PATH")
        with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as complaints:
            request.write(stdin.encode(errors="replace"))
            request.seek(0)
            process = subprocess.Popen(
                [path, *arguments],
                stdin=request,
                stdout=subprocess.PIPE,
                stderr=complaints,
                cwd=folder,
                # An agent started here would otherwise run our hooks, and save the sheet as a session's notes.
                env={**os.environ, **variables, "MEMSEARCH_HOOKS": "off"},
                start_new_session=True,
            )
            output = self._output_of(process)
            complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - 4096))
            return _Finished(process.returncode, output, complaints.read().decode(errors="replace"))

    def _output_of(self, process: subprocess.Popen[bytes]) -> str:
        deadline = time.monotonic() + self.settings.timeout
        alarm = threading.Timer(self.settings.timeout, _stop, [process])
        with process:
            assert process.stdout
            alarm.start()
            try:
                output = process.stdout.read(_LARGEST_REPLY)
                if len(output) == _LARGEST_REPLY:
                    raise JudgeError("printed more than a megabyte")
                process.wait()
            finally:
                alarm.cancel()
                if process.returncode is None:
                    _stop(process)
        if process.returncode and time.monotonic() >= deadline:
            raise self._too_slow()
        return output.decode("utf-8-sig", "replace")


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With its children: the agents' programs are launchers, and a child that lived on would hold the pipe open."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)


class _Command(_Program):
    """It runs in the config's folder, so that no word of its command line can lead to a file of some repository."""

    @property
    def program(self) -> str:
        word = os.path.expanduser(self.settings.use[0])
        return os.path.join(self.folders.config, word) if os.path.dirname(word) else word

    def _reply(self, request: Request) -> str:
        arguments = [*map(os.path.expanduser, self.settings.use[1:]), *self.settings.arguments]
        make_private_folder(self.folders.config)
        return self._run(arguments, json.dumps(request), self.folders.config).checked_output()


class _Agent(_Program):
    """The user's own agent, without its tools, hooks, servers and saved session, in a folder that holds no project."""

    def _ask(self, options: str, request: Request, files: Mapping[str, str], **variables: str) -> _Finished:
        # Agents replace `@path` with that file, and `$name` with that skill. To a reader of JSON these say the same.
        prompt = re.sub(r"@|\$(?=\w)", lambda sign: f"\\u{ord(sign[0]):04x}", _prompt(request))
        arguments = [word.strip('"') for word in options.split()] + (["--model", self.model] if self.model else [])
        folder = self._folder_with({_instruction_file(request): request["instructions"], **files})
        return self._run([*arguments, *self.settings.arguments], prompt, folder, variables)

    @property
    def _folder(self) -> str:
        """Always the same one, since an agent keeps a note of each folder that it has run in."""
        return os.path.realpath(os.path.join(self.folders.cache, "judge", self.program))

    def _folder_with(self, files: Mapping[str, str]) -> str:
        for name, text in files.items():
            path = Path(self._folder, name)
            if read_small_file(str(path)) != text:
                make_private_folder(str(path.parent))
                path.write_text(text, encoding="utf-8", newline="")
        return self._folder

    def _envelope(self, finished: _Finished) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(envelope := json.loads(finished.output), dict):
                return envelope
        raise JudgeError(f"did not print JSON: {_excerpt(finished.checked_output())}")


class _Claude(_Agent):
    default_model = "sonnet"

    def _reply(self, request: Request) -> str:
        options = f"""-p --safe-mode --tools "" --strict-mcp-config --disable-slash-commands --no-session-persistence
            --system-prompt-file {_instruction_file(request)} --output-format json"""
        envelope = self._envelope(self._ask(options, request, {}, CLAUDE_CODE_DISABLE_ATTACHMENTS="1"))
        if envelope.get("is_error"):
            raise JudgeError(f"failed: {_excerpt(str(envelope.get('result') or envelope.get('subtype')))}")
        return str(envelope.get("result", ""))


class _Codex(_Agent):
    _FEATURES_OFF = (
        "hooks shell_tool unified_exec multi_agent apps plugins memories goals view_image image_generation sleep_tool"
    )

    def _reply(self, request: Request) -> str:
        schema = f"{request['task']}-schema.json"
        options = f"""exec --ephemeral --ignore-user-config --ignore-rules --skip-git-repo-check -s read-only
            {" ".join(f"--disable {feature}" for feature in self._FEATURES_OFF.split())}
            -c web_search=disabled -c project_doc_max_bytes=0 -c skills.include_instructions=false
            -c agents.enabled=false -c include_environment_context=false -c include_permissions_instructions=false
            -c model_instructions_file={_instruction_file(request)} -c model_reasoning_effort=low
            --output-schema {schema}"""
        return self._ask(options, request, {schema: json.dumps(reply_schema(request["task"]))}).checked_output()


class _Gemini(_Agent):
    default_model = "flash"
    _SETTINGS = json.dumps({
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "context": {"includeDirectoryTree": False},
        "tools": {"core": []},
    })  # fmt: skip
    _POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'

    def _reply(self, request: Request) -> str:
        files = {"deny.toml": self._POLICY, ".gemini/settings.json": self._SETTINGS}
        options = "-o json -e none --allowed-mcp-server-names none --policy deny.toml"
        system = os.path.join(self._folder, _instruction_file(request))
        try:
            finished = self._ask(options, request, files, GEMINI_CLI_TRUST_WORKSPACE="true", GEMINI_SYSTEM_MD=system)
        finally:
            self._delete_transcripts()
        envelope = self._envelope(finished)
        if envelope.get("error"):
            raise JudgeError(f"failed: {_excerpt(str(envelope['error']))}")
        return str(envelope.get("response", ""))

    def _delete_transcripts(self) -> None:
        """Gemini CLI has no switch against saving a session. It files them by the folder that it ran in."""
        saved = os.path.join(folder_from_environment("GEMINI_CLI_HOME"), ".gemini", "tmp")
        for name in names_in(saved):
            owner = read_small_file(os.path.join(saved, name, ".project_root")).strip()
            if os.path.normcase(owner) == os.path.normcase(self._folder):
                shutil.rmtree(os.path.join(saved, name, "chats"), ignore_errors=True)


class _Response(NamedTuple):
    status: int
    text: str
    retry_after: str


class _Server(Judge):
    # Local servers often have room for 4,096 tokens, and some cut a longer prompt in silence.
    default_sheet_size = 10_000
    _BUSY = (429, 502, 503, 504, 529)
    _PAUSES = (1, 2, 4, 8, 16)
    _TOO_LONG = "lower judge.sheet, or give the model more context"

    @property
    def _short_name(self) -> str:
        return urlsplit(str(self.settings.use)).netloc

    def _reply(self, request: Request) -> str:
        prompt, deadline = _prompt(request), time.monotonic() + self.settings.timeout
        messages = [{"role": "system", "content": request["instructions"]}, {"role": "user", "content": prompt}]
        schema = {"name": "operations", "strict": True, "schema": reply_schema(request["task"])}
        plain = {"model": self.model or "default", "messages": messages}
        exact = plain | {"temperature": 0, "response_format": {"type": "json_schema", "json_schema": schema}}
        response = self._post_patiently(exact, deadline)
        if response.status in (400, 422):
            # Some models take no temperature, and some servers no schema.
            response = self._post_patiently(plain, deadline)
        if response.status != 200:
            is_about_this_sheet = response.status in (400, 413, 422, 500)
            kind = JudgeError if is_about_this_sheet else JudgeUnavailable
            raise kind(f"answered with HTTP status {response.status}: {_excerpt(response.text) or 'it gave no reason'}")
        return self._whole_content(response.text, prompt)

    def _whole_content(self, text: str, prompt: str) -> str:
        """A model that lost part of the sheet, or of its answer, still sounds sure."""
        try:
            completion = json.loads(text)
            choice = completion["choices"][0]
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            tokens = int((completion.get("usage") or {}).get("prompt_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise JudgeError(f"sent no chat completion: {_excerpt(text)}") from error
        if choice.get("finish_reason") == "length":
            raise JudgeError(f"ran out of room, and its answer was cut off; {self._TOO_LONG}")
        if _was_cut(prompt, tokens):
            raise JudgeError(f"read only {tokens:,} tokens of the sheet, which seems to be its limit; {self._TOO_LONG}")
        return str(content)

    def _post_patiently(self, body: Mapping[str, object], deadline: float) -> _Response:
        """Wait while the server limits our rate or loads its model, but not past the deadline."""
        for pause in self._PAUSES:
            response = self._post(body, deadline)
            wait = _seconds_in(response.retry_after, pause)
            if response.status not in self._BUSY or time.monotonic() + wait >= deadline:
                return response
            time.sleep(wait)
        return self._post(body, deadline)

    @property
    def _key(self) -> str:
        variable, file = self.settings.key_variable, self.settings.key_file
        key = (os.environ.get(variable or "") or read_small_file(file or "")).strip()
        if (variable or file) and not re.fullmatch(r"[!-~]+", key):
            places = " or ".join(filter(None, (variable and f"${variable}", file)))
            raise JudgeUnavailable(f"has no key: none was found in {places}")
        return key

    def _post(self, body: Mapping[str, object], deadline: float) -> _Response:
        from http.client import HTTPException
        from urllib import request

        address = urlsplit(str(self.settings.use))
        path = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        url = address._replace(path=f"{path}/chat/completions").geturl()
        key = self._key
        headers = {"Content-Type": "application/json", "User-Agent": "memsearch"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        # With these handlers alone no redirect is followed, so the key and the entries go to no other address.
        opener = request.OpenerDirector()
        opener.add_handler(request.HTTPSHandler() if address.scheme == "https" else request.HTTPHandler())
        # A proxy only tunnels https, but could read plain http.
        if address.scheme == "https" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
            opener.add_handler(request.ProxyHandler())
        sent, answer = request.Request(url, json.dumps(body).encode(), headers), b""
        try:
            with opener.open(sent, timeout=max(deadline - time.monotonic(), 1)) as reply:
                while len(answer) < _LARGEST_REPLY and (chunk := reply.read1(_LARGEST_REPLY)):
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    answer += chunk
        except TimeoutError as error:
            raise self._too_slow() from error
        except (OSError, HTTPException) as error:
            raise JudgeUnavailable(f"cannot be reached: {_excerpt(str(getattr(error, 'reason', error)))}") from error
        text = answer.decode(errors="replace")
        shown = text.replace(key, "[masked]") if key and reply.status != 200 else text
        return _Response(reply.status, shown, reply.headers.get("Retry-After", ""))


def _seconds_in(retry_after: str, default: float) -> float:
    """The header holds a number of seconds, or a date."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"\d+(\.\d+)?", retry_after.strip()):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return default


def _was_cut(prompt: str, tokens: int) -> bool:
    """No API tells its limit. But limits are powers of two as a rule, and no text has fewer tokens than words."""
    is_at_a_limit = any(abs(tokens - (1 << power)) <= 4 for power in range(11, 21))
    return is_at_a_limit or 1 << 10 <= tokens < len(prompt.split())


def _prompt(request: Request) -> str:
    """For a model that is given the instructions apart."""
    return json.dumps({key: value for key, value in request.items() if key != "instructions"}, ensure_ascii=False)


def _instruction_file(request: Request) -> str:
    """Named after its text, as dream and distill may run at once."""
    return f"instructions-{digest(request['instructions'])}.md"


_AGENTS: dict[str, type[_Agent]] = {"claude": _Claude, "codex": _Codex, "gemini": _Gemini}


def open_judge(config: Config) -> Judge | None:
    """None unless the user has set one up."""
    return judge_for(config.judge, config.folders) if config.judge else None


def judge_for(settings: JudgeConfig, folders: Folders) -> Judge:
    kind = _AGENTS.get(settings.use, _Server) if isinstance(settings.use, str) else _Command
    return kind(settings, folders)
