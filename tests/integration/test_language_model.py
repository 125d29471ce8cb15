"""The example with the OpenAI client, against a mock server on this machine's loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pilegym.train import Evaluation

pytest.importorskip("openai")
pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "language_model.py"
KEY = "sk-mock-0123456789"
GAME = "StealThePile2p-v0"


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def first_move(prompt, finish_reason="stop"):
    return completion("Move: " + prompt.split("Legal moves:\n")[1].splitlines()[0], finish_reason)


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][0]["content"]
        self.server.prompts.append(prompt)
        self.server.keys.add(self.headers["Authorization"])
        if reply := self.server.script.pop(len(self.server.prompts), first_move)(prompt):
            self.send_response(reply[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(reply[1]).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Answers the first legal move, or as its `script` says for a request of that number."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as mock:
        mock.prompts, mock.keys, mock.script = [], set(), {}
        threading.Thread(target=mock.serve_forever).start()
        yield mock
        mock.shutdown()


def run_example(server, folder):
    """Gives the exit code and all that was printed."""
    flags = ["--model=mock", f"--game={GAME}", "--deals=3", "--concurrency=1"]
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    url = f"http://127.0.0.1:{server.server_port}/v1"
    with subprocess.Popen(
        [sys.executable, EXAMPLE, *flags],
        cwd=folder,
        env=env | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server.client:
        printed, _ = server.client.communicate()
    return server.client.returncode, printed


def test_a_bad_server_costs_no_finished_game_and_the_key_stays_secret(server, tmp_path):
    server.script = {
        1: lambda _: (429, {"error": {"message": "Slow down"}}),
        2: lambda _: completion(None),
        3: lambda prompt: first_move(prompt, finish_reason="length"),
        30: lambda _: (401, {"error": {"message": f"Incorrect API key provided: {KEY}"}}),
        60: lambda _: server.client.kill(),
    }
    out, kept = tmp_path / "runs" / "mock" / GAME, []
    for exit_code, message in ((1, "Incorrect API key"), (-signal.SIGKILL, ""), (0, "calls")):
        asked = len(server.prompts)
        code, printed = run_example(server, tmp_path)
        assert (code, message in printed, KEY in printed) == (exit_code, True, False), printed
        assert not {call["prompt"] for call in kept} & set(server.prompts[asked:])
        calls = [json.loads(line) for line in (out / "calls.jsonl").read_text().splitlines()]
        assert calls[: len(kept)] == kept != calls
        kept = calls
    assert [call["action"] is None for call in kept[:3]] == [True, True, False]
    assert len({(call["deal"], call["seat"], call["move"]) for call in kept}) == len(kept) - 2
    result = Evaluation.load(out / "results.json")
    result.verify()
    row = next(row for row in result.summary["results"] if row["agent"] == "mock")
    assert (row["calls"], row["unparsable"], row["illegal"]) == (len(kept), 0, 0)
    result.write_report(out / "report.html")
    assert server.keys == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in file.read_bytes() for file in out.iterdir())
