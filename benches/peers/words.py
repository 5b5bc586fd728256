"""Writes the input of `wordcount`: lines of 12 words, drawn by Zipf's law from 500,000.

Usage: words.py PATH LINES SEED
"""

import sys

import numpy as np


def write_words(path: str, lines: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    vocabulary = np.array(["".join(random.choice(letters, n)) for n in random.integers(2, 13, 500_000)], dtype=object)
    weights = 1 / np.arange(1, len(vocabulary) + 1)
    with open(path, "w") as out:
        for done in range(0, lines, 250_000):
            block = random.choice(vocabulary, (min(250_000, lines - done), 12), p=weights / weights.sum())
            out.writelines(" ".join(line) + "\n" for line in block.tolist())


if __name__ == "__main__":
    write_words(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
