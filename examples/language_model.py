"""A small language model from huggingface.co on both benchmarks. Needs `pip install transformers`.

Stop it at any time: the same command goes on from the journals in runs/.
"""

import argparse

from transformers import pipeline

from pilegym import agents
from pilegym.train import evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--deals", type=int, default=3, help="a move takes seconds on a CPU")
parser.add_argument("--tokens", type=int, default=24, help="the longest answer")
given = parser.parse_args()
chat = pipeline("text-generation", given.model, dtype="float32")


def answer(prompt):
    question = [{"role": "user", "content": prompt}]
    (reply,) = chat(question, max_new_tokens=given.tokens, do_sample=False)
    return reply["generated_text"][-1]["content"]


# For a model behind an API, add concurrency=16 or so.
entrants = {given.model: agents.from_text(answer), "random": "random"}
for game, opponents in (("pile-on", None), ("steal-the-pile", "counting")):
    journal = f"runs/{given.model}/{game}-{given.tokens}.jsonl"
    result = evaluate(
        game, entrants, opponents=opponents, deals=given.deals, journal=journal, progress=True
    )
    print(result, end="\n\n")
