"""Time aider's RepoMap. It runs in aider's environment, with a list of workloads as JSON on stdin.

It prints the seconds of the last one's calls.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

import toktok
from aider.io import InputOutput
from aider.repomap import RepoMap


class Model:
    """Gives aider the same fast counter that Lineal has, and needs no download."""

    def token_count(self, text: str) -> int:
        count: int = toktok.batch_count([text], "o200k_base", 1)[0]
        return count


def time_calls(files: dict[str, str], children: list[list[str]], budget: int) -> list[float]:
    with tempfile.TemporaryDirectory() as root:
        for uri, content in files.items():
            Path(root, uri).parent.mkdir(parents=True, exist_ok=True)
            Path(root, uri).write_text(content, encoding="utf-8")
        repo_map = RepoMap(budget, root, Model(), InputOutput(pretty=False, fancy_input=False))
        seconds = []
        for scope, goal in children:
            others = [str(Path(root, uri)) for uri in files if uri != scope]
            mentioned = set(re.findall(r"\w+", goal))
            started = time.perf_counter()
            text = repo_map.get_repo_map([str(Path(root, scope))], others, set(), mentioned)
            seconds.append(time.perf_counter() - started)
            assert text, "aider gave no map"
        return seconds


if __name__ == "__main__":
    print(json.dumps([time_calls(**workload) for workload in json.load(sys.stdin)][-1]))
