"""How a batch of pairs reaches a judge: through an agent's own program, an OpenAI-compatible URL or any command."""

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

from memsearch.compare.judge.protocol import (
    REPLY_SCHEMA,
    JudgeError,
    JudgeUnavailable,
    Pair,
    Purpose,
    Ruling,
    excerpt,
    instructions,
    numbered,
    read_reply,
)
from memsearch.config import Folders, JudgeConfig, folder_from_environment, make_private_folder
from memsearch.errors import cause
from memsearch.parsing.entry import digest
from memsearch.paths import names_in, read_small_file

_LARGEST_REPLY = 1 << 20


class Backend(ABC):
    most_pairs = 10
    most_characters = 24_000
    default_model: str | None = None

    def __init__(self, settings: JudgeConfig, folders: Folders) -> None:
        self.settings, self.folders = settings, folders
        self.model = settings.model or self.default_model

    @property
    def name(self) -> str:
        """For people. It leaves out a command's arguments and a URL's path, either of which may hold a key."""
        return f"{self._short_name} ({self.model})" if self.model else self._short_name

    @property
    def identity(self) -> str:
        """Changes with anything that may change the answers."""
        return digest(json.dumps([self.settings.use, self.model, self.settings.arguments]))

    @property
    def program(self) -> str | None:
        """What has to be on PATH, or at this path."""
        return None

    def rule_on(self, pairs: Sequence[Pair], purpose: Purpose) -> list[Ruling | None]:
        try:
            return read_reply(self._reply(instructions(purpose), numbered(pairs)), len(pairs))
        except OSError as error:
            raise JudgeUnavailable(f"cannot be run: {cause(error)}") from error

    @property
    def _short_name(self) -> str:
        return os.path.basename(self.program or "")

    @abstractmethod
    def _reply(self, told: str, pairs: list[dict[str, object]]) -> str: ...

    def _too_slow(self) -> JudgeError:
        return JudgeUnavailable(f"gave no answer in {self.settings.timeout} seconds (judge.timeout)")


class _Finished(NamedTuple):
    status: int
    output: str
    complaint: str

    def checked_output(self) -> str:
        if self.status:
            last_words = "\n".join((self.complaint or self.output).strip().splitlines()[-2:])
            raise JudgeError(f"exited with status {self.status}: {excerpt(last_words) or 'it gave no reason'}")
        return self.output


class _Program(Backend):
    @property
    def program(self) -> str:
        return str(self.settings.use)

    def _run(self, arguments: Sequence[str], stdin: str, folder: str, variables: Mapping[str, str] = {}) -> _Finished:
        path = shutil.which(self.program)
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
                env={**os.environ, **variables},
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

    def _reply(self, told: str, pairs: list[dict[str, object]]) -> str:
        request = json.dumps({"version": 1, "instructions": told, "pairs": pairs})
        arguments = [*map(os.path.expanduser, self.settings.use[1:]), *self.settings.arguments]
        make_private_folder(self.folders.config)
        return self._run(arguments, request, self.folders.config).checked_output()


class _Agent(_Program):
    """The user's own agent, without its tools, hooks, servers and saved session, in a folder that holds no project."""

    def _ask(
        self, options: str, pairs: list[dict[str, object]], files: Mapping[str, str], **variables: str
    ) -> _Finished:
        # Agents replace `@path` with that file, and `$name` with that skill. To a reader of JSON these say the same.
        prompt = re.sub(r"@|\$(?=\w)", lambda sign: f"\\u{ord(sign[0]):04x}", _prompt(pairs))
        arguments = [word.strip('"') for word in options.split()] + (["--model", self.model] if self.model else [])
        return self._run([*arguments, *self.settings.arguments], prompt, self._folder_with(files), variables)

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

    def _instruction_file(self, told: str) -> str:
        """Named after its text, as dream and distill may run at once."""
        return f"instructions-{digest(told)}.md"

    def _envelope(self, finished: _Finished) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(envelope := json.loads(finished.output), dict):
                return envelope
        raise JudgeError(f"did not print JSON: {excerpt(finished.checked_output())}")


class _Claude(_Agent):
    default_model = "sonnet"

    def _reply(self, told: str, pairs: list[dict[str, object]]) -> str:
        name = self._instruction_file(told)
        options = f"""-p --safe-mode --tools "" --strict-mcp-config --disable-slash-commands --no-session-persistence
            --system-prompt-file {name} --output-format json"""
        envelope = self._envelope(self._ask(options, pairs, {name: told}, CLAUDE_CODE_DISABLE_ATTACHMENTS="1"))
        if envelope.get("is_error"):
            raise JudgeError(f"failed: {excerpt(str(envelope.get('result') or envelope.get('subtype')))}")
        return str(envelope.get("result", ""))


class _Codex(_Agent):
    _FEATURES_OFF = (
        "hooks shell_tool unified_exec multi_agent apps plugins memories goals view_image image_generation sleep_tool"
    )

    def _reply(self, told: str, pairs: list[dict[str, object]]) -> str:
        name = self._instruction_file(told)
        options = f"""exec --ephemeral --ignore-user-config --ignore-rules --skip-git-repo-check -s read-only
            {" ".join(f"--disable {feature}" for feature in self._FEATURES_OFF.split())}
            -c web_search=disabled -c project_doc_max_bytes=0 -c skills.include_instructions=false
            -c agents.enabled=false -c include_environment_context=false -c include_permissions_instructions=false
            -c model_instructions_file={name} -c model_reasoning_effort=low --output-schema schema.json"""
        return self._ask(options, pairs, {name: told, "schema.json": json.dumps(REPLY_SCHEMA)}).checked_output()


class _Gemini(_Agent):
    default_model = "flash"
    _SETTINGS = json.dumps({
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "context": {"includeDirectoryTree": False},
        "tools": {"core": []},
    })  # fmt: skip
    _POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'

    def _reply(self, told: str, pairs: list[dict[str, object]]) -> str:
        name = self._instruction_file(told)
        files = {name: told, "deny.toml": self._POLICY, ".gemini/settings.json": self._SETTINGS}
        options = "-o json -e none --allowed-mcp-server-names none --policy deny.toml"
        system = os.path.join(self._folder, name)
        try:
            finished = self._ask(options, pairs, files, GEMINI_CLI_TRUST_WORKSPACE="true", GEMINI_SYSTEM_MD=system)
        finally:
            self._delete_transcripts()
        envelope = self._envelope(finished)
        if envelope.get("error"):
            raise JudgeError(f"failed: {excerpt(str(envelope['error']))}")
        return str(envelope.get("response", ""))

    def _delete_transcripts(self) -> None:
        """Gemini CLI has no switch against saving a session. It files them by the folder that it ran in."""
        saved = os.path.join(folder_from_environment("GEMINI_CLI_HOME"), ".gemini", "tmp")
        for name in names_in(saved):
            owner = read_small_file(os.path.join(saved, name, ".project_root")).strip()
            if os.path.normcase(owner) == os.path.normcase(self._folder):
                shutil.rmtree(os.path.join(saved, name, "chats"), ignore_errors=True)


class _Server(Backend):
    # Local servers often have room for 4,096 tokens, and some cut a longer prompt in silence.
    most_pairs = 4
    most_characters = 6_000

    @property
    def _short_name(self) -> str:
        return urlsplit(str(self.settings.use)).netloc

    def _reply(self, told: str, pairs: list[dict[str, object]]) -> str:
        from http.client import HTTPException
        from urllib.error import HTTPError, URLError

        messages = [{"role": "system", "content": told}, {"role": "user", "content": _prompt(pairs)}]
        schema = {"type": "json_schema", "json_schema": {"name": "verdicts", "strict": True, "schema": REPLY_SCHEMA}}
        body = {"model": self.model or "default", "messages": messages}
        try:
            try:
                answer = self._post(body | {"temperature": 0, "response_format": schema})
            except HTTPError as error:
                if error.code != 400:
                    raise
                # Some models take no temperature, and some servers no schema.
                answer = self._post(body)
        except HTTPError as error:
            said = error.read(4096).decode(errors="replace")
            said = said.replace(self._key, "[masked]") if self._key else said
            raise JudgeError(f"answered with HTTP status {error.code}: {excerpt(said) or error.reason}") from error
        except TimeoutError as error:
            raise self._too_slow() from error
        except (URLError, HTTPException, ConnectionError) as error:
            raise JudgeUnavailable(f"cannot be reached: {excerpt(str(getattr(error, 'reason', error)))}") from error
        try:
            return str(json.loads(answer)["choices"][0]["message"]["content"])
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise JudgeError(f"sent no chat completion: {excerpt(answer.decode(errors='replace'))}") from error

    @property
    def _key(self) -> str:
        variable, file = self.settings.key_variable, self.settings.key_file
        key = (os.environ.get(variable or "") or read_small_file(file or "")).strip()
        if (variable or file) and not re.fullmatch(r"[!-~]+", key):
            places = " or ".join(filter(None, (variable and f"${variable}", file)))
            raise JudgeUnavailable(f"has no key: none was found in {places}")
        return key

    def _post(self, body: Mapping[str, object]) -> bytes:
        from urllib import request

        class NoRedirects(request.HTTPRedirectHandler):
            """The key and the entries go to the address that the user gave, and to no other."""

            def redirect_request(self, *_: Any, **__: Any) -> None:
                return None

        address = urlsplit(str(self.settings.use))
        path = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        url = address._replace(path=f"{path}/chat/completions").geturl()
        headers = {"Content-Type": "application/json", "User-Agent": "memsearch"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        is_local = address.hostname in ("localhost", "127.0.0.1", "::1")
        opener = request.build_opener(NoRedirects, request.ProxyHandler({} if is_local else None))
        deadline, answer = time.monotonic() + self.settings.timeout, b""
        with opener.open(
            request.Request(url, json.dumps(body).encode(), headers), None, self.settings.timeout
        ) as reply:
            while len(answer) < _LARGEST_REPLY and (chunk := reply.read1(_LARGEST_REPLY)):
                if time.monotonic() > deadline:
                    raise TimeoutError
                answer += chunk
        return answer


def _prompt(pairs: list[dict[str, object]]) -> str:
    return json.dumps({"pairs": pairs}, ensure_ascii=False)


_AGENTS: dict[str, type[_Agent]] = {"claude": _Claude, "codex": _Codex, "gemini": _Gemini}


def backend_for(settings: JudgeConfig, folders: Folders) -> Backend:
    kind = _AGENTS.get(settings.use, _Server) if isinstance(settings.use, str) else _Command
    return kind(settings, folders)
