"""Pile-On puzzles as a data set and a reward function, in the form that TRL's trainers take.

GRPOTrainer(model, reward_funcs=solved, train_dataset=datasets.Dataset.from_list(rows))
"""

from pilegym.agents import puzzles

items = puzzles.dataset(1000, ranks=4, spaces=2, seed=0)
rows = [
    {"prompt": [{"role": "user", "content": item["question"]}], "metadata": item["metadata"]}
    for item in items
]


def solved(completions, metadata, **other_columns):
    """A reward for each completion. The trainer passes the data set's columns by name."""
    return [
        puzzles.score_answer(messages[-1]["content"], {"metadata": each})
        for messages, each in zip(completions, metadata, strict=True)
    ]


if __name__ == "__main__":
    first = items[0]
    print(first["question"], first["answer"], sep="\n\n")
    answers = [first["answer"], f"<think>{first['answer']}</think>", items[1]["answer"]]
    completions = [[{"role": "assistant", "content": answer}] for answer in answers]
    rewards = solved(completions=completions, metadata=[first["metadata"]] * 3)
    print("\nRewards for this solution, for only thinking it, and for another puzzle's:", rewards)
