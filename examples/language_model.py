"""Score a model behind any OpenAI-compatible API. Needs `pip install openai`.

The client reads OPENAI_API_KEY, and OPENAI_BASE_URL for another server, such as vLLM or Ollama.
Stop it at any time: the same command goes on from the journal in --out.
"""

import argparse
from pathlib import Path

import openai

from pilegym import agents
from pilegym.train import evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", required=True)
parser.add_argument("--game", default="PileOn4x1-v0", help="a game's name or any id")
parser.add_argument("--deals", type=int, default=10, help="each move is a paid call")
parser.add_argument("--concurrency", type=int, default=8, help="games played at once")
parser.add_argument("--out", type=Path, help="by default runs/MODEL/GAME")
given = parser.parse_args()
out = given.out or Path("runs", given.model.replace(":", "-"), given.game)
client = openai.OpenAI(max_retries=8)  # it waits and tries again after a 429 or a lost connection


def answer(prompt):
    try:
        (choice,) = client.chat.completions.create(
            model=given.model, messages=[{"role": "user", "content": prompt}]
        ).choices
    except openai.APIError as error:  # a server's message may quote the key
        message = str(error).replace(client.api_key.strip(), "[key]")
        raise RuntimeError(f"{type(error).__name__}: {message}") from None
    # An answer that ran out of tokens may end in a move that was only being considered.
    return None if choice.finish_reason == "length" else choice.message.content


# The digest names all that decides the answers, so that no other model continues this journal.
digest = f"{given.model} at {client.base_url.host}:{client.base_url.port}"
model = agents.from_text(answer, concurrency=given.concurrency, digest=digest)
result = evaluate(
    given.game,
    {given.model: model, "random": "random"},
    deals=given.deals,
    journal=out / "journal.jsonl",
    transcript=out / "calls.jsonl",
    progress=True,
)
print(result)
result.save(out / "results.json", overwrite=True)
