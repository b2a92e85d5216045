"""Semantic search, with the real default model."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from memsearch import Memory, MemsearchError
from memsearch.search.query import query
from memsearch.search.semantic import embed_ahead
from memsearch.stores.workspace import Workspace
from tests.helpers import found, index_file, run, write, write_config

pytest.importorskip("memsearch.search.embedding", reason="needs the semantic extra")

CAR = "- The automobile needs new tyres"
NOTES = f"{CAR}\n- Deploy from a tag\n- 每晚清理缓存目录\n- 缓存放在内存里\n"


@pytest.fixture(autouse=True)
def notes(project):
    return write(project / "MEMORY.md", NOTES)


def embedded_by_a_query():
    counts = []

    def progress(items, label):
        counts.extend([len(items)] if label == "Embedding" else [])
        return items

    query(Workspace(), "car", semantic=True, progress=progress)
    return sum(counts)


def vectors_file(home):
    return index_file(home).with_name("vectors.db")


def test_it_finds_what_shares_no_word_and_leaves_out_the_unrelated(model):
    assert found("car wheels") == []
    assert found("car wheels", semantic=True) == [CAR]


def test_the_config_turns_it_on_and_the_flag_off(model, home):
    write_config(home, "[search]\nsemantic = true\n")
    assert "near in meaning" in run("query", "car", "--explain").stdout
    assert run("query", "car", "--no-semantic").returncode == 1


def test_a_language_that_the_model_lacks_is_ranked_by_words_alone(model):
    assert Memory().query("清理缓存", semantic=True) == Memory().query("清理缓存") != []


def test_filters_hold_for_meaning_too(model):
    assert found("car", semantic=True, kind="decision") == []


def test_only_changed_entries_are_embedded(model, notes):
    assert embedded_by_a_query() == 4
    write(notes, f"- A new first line\n{NOTES}")
    Memory().sync(rebuild=True)
    assert [embedded_by_a_query(), embedded_by_a_query()] == [1, 0]


def test_vectors_of_entries_that_are_gone_do_not_pile_up(model, notes, home):
    for version in range(10):
        write(notes, f"- Version {version}\n")
        embedded_by_a_query()
    with closing(sqlite3.connect(vectors_file(home))) as vectors:
        assert vectors.execute("SELECT count(*) FROM vectors").fetchone()[0] <= 2


def test_a_damaged_cache_is_made_again(model, home):
    embedded_by_a_query()
    write(vectors_file(home), b"not a database" * 99)
    assert [embedded_by_a_query(), embedded_by_a_query()] == [4, 0]


def test_with_no_time_it_answers_from_what_is_embedded_and_says_so(model, notes):
    embedded_by_a_query()
    write(notes, f"{NOTES}- The lorry needs petrol\n- Wash the car\n")
    Memory().sync()
    answer = query(Workspace(), "car", semantic=True, timeout=0)
    assert {result.text for result in answer.results} == {CAR, "- Wash the car"}
    assert answer.warnings[0].startswith("2 of 6 entries are not embedded yet")


def test_entries_are_embedded_ahead_only_for_someone_who_searches_by_meaning(model, notes, home):
    assert embed_ahead(Workspace()) == [] and not vectors_file(home).exists()
    embedded_by_a_query()
    write(notes, f"{NOTES}- One more\n")
    assert embed_ahead(Workspace()) == [] and embedded_by_a_query() == 0


def test_a_vector_does_not_depend_on_what_is_embedded_with_it(model, notes, home):
    before = Memory().query("car", semantic=True)
    vectors_file(home).unlink()
    write(notes, f"{CAR}\n")
    embedded_by_a_query()
    write(notes, NOTES)
    assert Memory().query("car", semantic=True) == before


def test_the_runtime_is_told_to_send_no_telemetry_before_it_loads(model, home):
    program = (
        "import os, sys; from memsearch.cli import main\n"
        "def audit(event, args):\n"
        "    if event == 'import' and args[0] == 'onnxruntime':\n"
        "        print('setting', os.environ.get('ORT_DISABLE_TELEMETRY'), flush=True)\n"
        "        if 'ORT_DISABLE_TELEMETRY' not in os.environ: os._exit(3)\n"
        "sys.addaudithook(audit); main()"
    )
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", program, "query", "car", "--semantic"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("setting 1\n") and "automobile" in done.stdout
    assert [path.name for path in (home / ".cache").iterdir()] == ["memsearch"]


def test_the_download_is_pinned_and_sends_no_token(home):
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        settings = {"HF_ENDPOINT": address, "HF_HOME": str(home / "hub"), "HF_TOKEN": "made-up", "no_proxy": "*"}
        done = run("query", "tyres", "--semantic", env=os.environ | settings)
        hub.shutdown()
    assert done.returncode == 2 and requests
    assert all(re.search("/[0-9a-f]{40}", path) and token is None for path, token in requests)


def test_a_downloaded_model_works_offline(model):
    assert "automobile" in run("query", "car", "--semantic", env=os.environ | {"HF_HUB_OFFLINE": "1"}).stdout


def test_a_local_folder_is_a_model_with_its_own_pooling_and_vectors(model, home):
    embedded_by_a_query()
    folder = home / "models/mine"
    write(folder / "1_Pooling/config.json", json.dumps({"pooling_mode_cls_token": True}))
    shutil.copy(model.tokenizer, folder)
    shutil.copy(model.graph, folder / "model.onnx")
    write_config(home, '[search]\nmodel = "~/models/mine"\n')
    assert embedded_by_a_query() == 4
    assert found("car", semantic=True)[0] == CAR


@pytest.mark.parametrize("files", [[], ["tokenizer.json", "model.onnx"]])
def test_a_bad_model_is_named_and_plain_search_still_works(home, files):
    for name in files:
        write(home / "model" / name, "junk")
    write_config(home, '[search]\nsemantic = true\nmodel = "~/model"\n')
    with pytest.raises(MemsearchError) as error:
        Memory().query("tyres", semantic=True)
    answer = query(Workspace(), "tyres")
    assert str(Path(home, "model")) in str(error.value)
    assert len(answer.hits) == 1 and answer.warnings == [f"searched by words alone: {error.value}"]


def test_a_model_that_cannot_be_downloaded_is_a_clear_error(home):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(home / "empty")}
    done = run("query", "tyres", "--semantic", env=offline)
    assert done.returncode == 2 and done.stderr.startswith("memsearch: cannot download the model Xenova/")


def test_a_missing_extra_says_how_to_install_it():
    program = "import sys; sys.modules['onnxruntime'] = None; from memsearch.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "query", "tyres", "--semantic"], capture_output=True)
    assert done.returncode == 2 and b'pip install ".[semantic]"' in done.stderr
